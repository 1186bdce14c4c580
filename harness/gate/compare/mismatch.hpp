// Compares bits, never values: -0 is not +0, and a NaN equals only the same NaN.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "harness/compute/ops/op.hpp"
#include "harness/gate/compare/outcome.hpp"

namespace samebits {

struct WrongElement {
  std::uint64_t index;  ///< flat, in the whole tensor
  std::uint64_t got;
  std::uint64_t wanted;
  std::optional<Origin> origin;  ///< filled in by add_origins(), which knows the case
};

struct Mismatch {
  static constexpr std::size_t max_listed = 5;

  /// What differs, in words.
  std::string summary;

  DType dtype = DType::f32;
  std::uint64_t count = 0;  ///< of the elements that are known to differ
  std::vector<WrongElement> first;
};

/// Collects the differences between an outcome and what was wanted of it. It refers to the outcome.
class Comparison {
 public:
  explicit Comparison(const Outcome& got) : got_(got), mismatch_{.dtype = got.dtype} {}

  void expect(std::string_view what, const std::string& got, const std::string& wanted);
  void expect_layout(DType dtype, const Shape& shape);
  void expect_window(Window window);
  void expect_seed(std::uint64_t seed);
  void expect_offset(std::uint64_t offset);

  /// `position` counts from the start of the window.
  void expect_element(std::uint64_t position, std::uint64_t wanted);

  /// Adds "3 of 257 elements differ" to the summary. Returns false if no element differed.
  bool note_elements(std::uint64_t compared, std::string_view noun);

  [[nodiscard]] bool agrees() const { return mismatch_.summary.empty(); }
  [[nodiscard]] std::optional<Mismatch> result() const;

 private:
  void note(const std::string& difference);

  const Outcome& got_;
  Mismatch mismatch_;
};

/// Nothing if the two agree in dtype, shape, window, elements and the state afterwards.
std::optional<Mismatch> compare(const Outcome& got, const Outcome& wanted);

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

/// steps_between() for two elements of a dtype. Nothing if either is a NaN.
std::optional<std::uint64_t> ulp_distance(std::uint64_t a, std::uint64_t b, DType dtype);

/// Whether an element still holds what its buffer was filled with.
bool is_poison(std::uint64_t bits, DType dtype);

}  // namespace samebits
