// Random operands for a matrix product, drawn to reach the rules that ordinary data does not.
#pragma once

#include <cstdint>
#include <random>

#include "reference/matrix_unit.hpp"

namespace samebits {

enum class OperandRange : std::uint8_t {
  ordinary,  ///< near 1, with all their fraction bits random
  wide,      ///< with any finite exponent
  tiny,      ///< so that products lie near the accumulator's subnormals
  huge,      ///< so that sums lie near the accumulator's overflow
  special,   ///< ordinary, with some zeros, infinities and NaNs
};

inline constexpr unsigned operand_ranges = 5;

/// An element of A or B.
reference::matrix::Bits random_factor(std::mt19937_64& random, OperandRange range,
                                      reference::matrix::Format format,
                                      reference::matrix::Format accumulator);

/// An element of C.
reference::matrix::Bits random_addend(std::mt19937_64& random, OperandRange range,
                                      reference::matrix::Format format);

/// The bits of +inf in a float accumulator.
reference::matrix::Bits infinity_in(reference::matrix::Format format);

}  // namespace samebits
