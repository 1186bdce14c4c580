// PTX's floating types as data, and rounding to them in each direction.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <utility>

#include "harness/emulator/isa/instruction_set.hpp"

namespace samebits::emulator {

enum class Rounding { nearest, zero, down, up };

inline constexpr std::array<std::pair<std::string_view, Rounding>, 4> roundings{
    {{".rn", Rounding::nearest},
     {".rz", Rounding::zero},
     {".rm", Rounding::down},
     {".rp", Rounding::up}}};

struct FloatType {
  std::string_view name;
  unsigned bits;
  unsigned fraction_bits;

  bool operator==(const FloatType&) const = default;

  /// Whether instructions on this type take .ftz.
  [[nodiscard]] bool can_flush() const { return name == ".f16" || name == ".f32"; }

  [[nodiscard]] OperandType operand() const { return {bits}; }
  [[nodiscard]] std::uint64_t sign() const { return std::uint64_t{1} << (bits - 1); }
  [[nodiscard]] std::uint64_t smallest_normal() const { return std::uint64_t{1} << fraction_bits; }
  [[nodiscard]] std::uint64_t infinity() const { return sign() - smallest_normal(); }

  /// The exact value of a bit pattern.
  [[nodiscard]] double value(std::uint64_t pattern) const;

  /// The bits of the rounded value. Below f64, every NaN becomes the one that GPUs give.
  [[nodiscard]] std::uint64_t rounded(double value, Rounding rounding = Rounding::nearest) const;

  /// The bits of ±significand · 2^exponent, rounded.
  [[nodiscard]] std::uint64_t rounded(bool negative, std::uint64_t significand, int exponent,
                                      Rounding rounding) const;

  /// Like rounded(), for .ftz. In f32, a value is flushed if it stays below the smallest normal
  /// when it is rounded to a whole significand; ptxas's code for cvt.ftz.f32.f64 has that
  /// threshold.
  [[nodiscard]] std::uint64_t rounded_or_flushed(double value,
                                                 Rounding rounding = Rounding::nearest) const;

  /// A subnormal becomes the zero of its sign.
  [[nodiscard]] std::uint64_t flushed(std::uint64_t pattern) const {
    return (pattern & infinity()) == 0 ? pattern & sign() : pattern;
  }

  /// The value clamped to [0, 1], with +0 for a NaN.
  [[nodiscard]] std::uint64_t saturated(std::uint64_t pattern) const;

  /// An infinity becomes the largest number of its sign.
  [[nodiscard]] std::uint64_t made_finite(std::uint64_t pattern) const {
    return (pattern & ~sign()) == infinity() ? pattern - 1 : pattern;
  }

  /// A negative number becomes +0.
  [[nodiscard]] std::uint64_t rectified(std::uint64_t pattern) const;
};

inline constexpr FloatType f16{".f16", 16, 10};
inline constexpr FloatType bf16{".bf16", 16, 7};
inline constexpr FloatType f32{".f32", 32, 23};
inline constexpr FloatType f64{".f64", 64, 52};
inline constexpr std::array float_types{f16, bf16, f32, f64};

using Arithmetic = double (*)(double, double, double);

/// operation(a, b, c), rounded once. If `flushes`, a tiny result becomes zero.
std::uint64_t calculate(Arithmetic operation, const FloatType& type, Rounding rounding,
                        const Operands& operands, bool flushes);

/// Applies an instruction on `bits` bits to both halves of operands that are twice as wide.
Scalar on_both_halves(Scalar scalar, unsigned bits = 16);

}  // namespace samebits::emulator
