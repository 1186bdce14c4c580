// Compares bits, never values: -0 is not +0, and a NaN equals only the same NaN.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "harness/gate/cases/execution.hpp"
#include "harness/gate/golden/golden_set.hpp"

namespace samebits {

struct WrongElement {
  std::uint64_t index;  ///< flat, in the whole tensor
  std::uint64_t got;
  std::uint64_t wanted;
  std::optional<Origin> origin;
};

struct Mismatch {
  static constexpr std::size_t most_listed = 5;

  /// What differs, in words.
  std::string summary;

  DType dtype = DType::f32;
  std::uint64_t count = 0;  ///< of the elements that are known to differ
  std::vector<WrongElement> first;
};

/// Each returns nothing if the two agree in dtype, shape, elements and the state afterwards.
std::optional<Mismatch> compare(const Outcome& got, const Outcome& wanted);
std::optional<Mismatch> compare(const Outcome& got, const Answer& wanted);
std::optional<Mismatch> compare(const Outcome& got, const Golden& wanted);

/// With the golden, or else with its digest. Nothing if there is neither.
std::optional<Mismatch> compare(const Outcome& got, const Expectation& wanted);

/// The steps between two elements of that many bits, with the two zeros as one value.
constexpr std::uint64_t steps_between(std::uint64_t a, std::uint64_t b, std::size_t width,
                                      bool is_real, bool is_signed) {
  const std::uint64_t sign = std::uint64_t{1} << (width - 1);
  const auto rank_of = [&](std::uint64_t bits) {
    const std::uint64_t negation = 0 - (bits >> (width - 1));  // random signs would defeat a branch
    if (is_real) return sign + (((bits & ~sign) ^ negation) - negation);
    return is_signed ? bits ^ sign : bits;
  };
  return std::max(rank_of(a), rank_of(b)) - std::min(rank_of(a), rank_of(b));
}

/// The same for a dtype. Nothing if either is a NaN.
std::optional<std::uint64_t> ulp_distance(std::uint64_t a, std::uint64_t b, DType dtype);

/// Whether an element still holds what its buffer was filled with.
bool is_poison(std::uint64_t bits, DType dtype);

}  // namespace samebits
