// Runs each instruction of the emulator beside a device, on edge cases and random operands.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "harness/compute/devices/device.hpp"
#include "harness/core/parallel.hpp"
#include "harness/emulator/emulator.hpp"

namespace samebits {

struct InstructionComparison {
  static constexpr std::size_t max_disagreements = 4;

  struct Disagreement {
    std::vector<std::uint64_t> operands;
    std::uint64_t device;
    std::uint64_t emulator;
  };

  std::string opcode;
  std::uint64_t compared = 0;
  std::uint64_t other_nans = 0;  ///< both gave a NaN, which PTX allows to differ
  std::uint64_t mismatches = 0;
  std::vector<Disagreement> first_mismatches;
};

using ProbedInstructions = std::span<const emulator::InstructionInfo>;

/// The self-contained instructions that a compute capability such as 86 has. If there are globs,
/// only those that match one.
std::vector<emulator::InstructionInfo> probed_instructions(
    unsigned capability, const std::vector<std::string>& globs = {});

/// Whether a self-contained instruction of any GPU matches.
bool names_a_probed_instruction(const std::string& glob);

/// The directives that open a module of probes.
std::string probe_header(unsigned capability);

/// A module whose kernel `probe` runs each of the instructions.
std::string probe_ptx(ProbedInstructions instructions, unsigned capability);

std::vector<InstructionComparison> compare_instructions(Device& device,
                                                        ProbedInstructions instructions,
                                                        unsigned capability,
                                                        const OnProgress& on_progress = {});

}  // namespace samebits
