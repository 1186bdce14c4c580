// Compares two tensors of one dtype and size bit by bit, in constant memory.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "harness/core/input.hpp"
#include "harness/gate/compare/mismatch.hpp"

namespace samebits {

/// Whether one side has the same value at every element that differs, and which.
struct SoleValue {
  std::optional<std::uint64_t> bits;
  bool varies = false;

  /// Merges in what was seen of later elements. `other.bits` must be set.
  void add(const SoleValue& other) {
    varies |= other.varies || (bits && bits != other.bits);
    bits = other.bits;
  }
};

struct Differences {
  static constexpr std::uint64_t map_side = 64;

  std::uint64_t count = 0;
  std::vector<WrongElement> first;  ///< `got` is the left
  std::uint64_t last_index = 0;

  /// Entry k counts distances of k significant bits: 0, 1, 2 to 3, 4 to 7 and so on.
  std::array<std::uint64_t, 65> by_ulp{};
  std::uint64_t largest_ulp = 0;

  std::uint64_t both_nan = 0;
  std::uint64_t one_nan = 0;
  std::uint64_t single_bit = 0;
  std::uint64_t runs = 0;  ///< of neighbouring elements that differ
  double largest_gap = 0;  ///< between the two values of a pair
  double largest_value = 0;
  std::array<SoleValue, 2> sole;

  /// If asked for: counts in a grid of rows by columns, where a row runs along the last axis.
  std::vector<std::uint64_t> map;
  std::uint64_t map_columns = 0;
};

struct ComparisonOptions {
  bool in_order = false;  ///< for inputs that are slow unless they are read from start to end
  bool with_map = false;
};

Differences find_differences(const Input& left, const Input& right, ComparisonOptions options = {});

}  // namespace samebits
