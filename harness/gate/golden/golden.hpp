// The stored right answer of a case. docs/reference/goldens.md has the formats.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "harness/core/tensor.hpp"
#include "harness/gate/compare/outcome.hpp"

namespace samebits {

/// The version of the manifest and of the HDF5 files.
inline constexpr int golden_format_version = 1;

/// Enough to tell whether an outcome is right. The manifest holds one for each golden.
struct Answer {
  DType dtype = DType::f32;
  Shape shape;
  std::uint64_t offset_after = 0;
  std::string sha256;  ///< of the window's bytes

  bool operator==(const Answer&) const = default;
};

/// An answer, with elements that can show where an outcome is wrong.
struct Golden {
  Answer answer;
  Window window;
  std::uint64_t seed = 0;
  Bytes elements;  ///< those at stored_positions()

  /// The places in a user's kernel at which a GPU may round otherwise than the emulator did.
  std::string unsure;

  bool operator==(const Golden&) const = default;
};

/// Goldens by their keys.
using Goldens = std::map<std::string, Golden, std::less<>>;

/// Every position in a small window, and evenly spaced ones in a large window.
std::vector<std::uint64_t> stored_positions(std::uint64_t count, DType dtype);

Answer answer_of(const Outcome& outcome);
Golden golden_of(const Outcome& outcome);

/// Stands where an op's rules would, in the names of the cases and goldens of a user's kernel.
inline constexpr std::string_view user_kernel_rules = "kernel";

/// The same, for a whole program.
inline constexpr std::string_view program_rules = "program";

/// The goldens of one op under one rule set share a file.
struct Family {
  std::string op;
  std::string rules;

  auto operator<=>(const Family&) const = default;
};

/// Throws BadInput if the text is not a key.
Family family_of(std::string_view key);

}  // namespace samebits
