// Runs each instruction of the emulator beside a device, on edge cases and random operands.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "harness/compute/devices/device.hpp"
#include "harness/core/parallel.hpp"

namespace samebits {

struct InstructionComparison {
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

/// The instructions that a compute capability has, such as 86, and that match a glob if there are
/// any. Loads, stores and what only the decoder asks for are left out.
std::vector<std::string> probed_opcodes(unsigned capability,
                                        const std::vector<std::string>& globs = {});

/// A module with a kernel `probe` that runs them all.
std::string probe_ptx(std::span<const std::string> opcodes, unsigned capability);

std::vector<InstructionComparison> compare_instructions(Device& device,
                                                        std::span<const std::string> opcodes,
                                                        unsigned capability,
                                                        const OnProgress& on_progress = {});

}  // namespace samebits
