// A seeded program: a list of calls. docs/reference/replay.md has the format.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "harness/compute/ops/make_call.hpp"
#include "harness/core/files.hpp"

namespace samebits {

inline constexpr std::size_t max_program_calls = 100'000;

struct ProgramCall {
  std::string name;  ///< may be empty
  std::uint64_t rank = 0;

  /// Set on the rank's generator before the call. A new seed starts from offset 0.
  std::optional<std::uint64_t> seed;
  std::optional<std::uint64_t> offset;

  CallDescription call;

  /// The earlier call whose output is the input. That also gives the default dtype and shape.
  std::optional<std::size_t> reads;
};

struct SeededProgram {
  std::vector<ProgramCall> calls;

  // The file's own choices, as text. Flags override them.
  std::optional<std::string> rules;
  std::optional<std::string> gpu;
  std::optional<std::string> cap;
  std::optional<std::string> seed;
  std::optional<std::string> offset;
};

/// Throws BadInput, naming the file and the place of a mistake.
SeededProgram read_program(const Path& path);

}  // namespace samebits
