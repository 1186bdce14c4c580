#include "harness/hardware/probes/matrix_operands.hpp"

#include <algorithm>

namespace samebits {
namespace {

using reference::matrix::Bits;
using reference::matrix::Format;

/// A float's fields. The 13 bits that tf32 ignores count as its fraction.
struct FloatFields {
  explicit FloatFields(Format format)
      : width(bits_of(format)), fraction_bits(width - 1 - exponent_bits_of(format)) {}

  static unsigned exponent_bits_of(Format format) {
    if (format == Format::e4m3) return 4;
    if (format == Format::f16 || format == Format::e5m2) return 5;
    return format == Format::f64 ? 11 : 8;
  }

  [[nodiscard]] int bias() const { return (1 << (width - fraction_bits - 2)) - 1; }
  [[nodiscard]] Bits sign() const { return Bits{1} << (width - 1); }
  [[nodiscard]] Bits fraction() const { return (Bits{1} << fraction_bits) - 1; }
  [[nodiscard]] Bits infinity() const { return sign() - 1 - fraction(); }

  unsigned width;
  unsigned fraction_bits;
};

/// `tiny` and `huge` are the exponents around which those two ranges lie.
Bits random_float(std::mt19937_64& random, OperandRange range, FloatFields fields, int tiny,
                  int huge) {
  const Bits sign_and_fraction = random() & (fields.sign() | fields.fraction());
  const Bits sign = sign_and_fraction & fields.sign();
  if (range != OperandRange::ordinary && random() % 4 == 0) return sign;
  if (range == OperandRange::special && random() % 32 == 0)
    return sign | (random() % 4 == 0 ? fields.sign() - 1 : fields.infinity());

  const int bias = fields.bias();
  const auto around = [&](int middle, int reach) {
    return middle - reach + static_cast<int>(random() % ((2 * reach) + 1));
  };
  int exponent = around(0, range == OperandRange::wide ? bias : 2);
  if (range == OperandRange::tiny) exponent = around(std::max(tiny, -bias), 4);
  if (range == OperandRange::huge) exponent = around(huge, 1);
  const auto field = static_cast<Bits>(std::clamp(exponent, -bias, bias) + bias);
  return sign_and_fraction | (field << fields.fraction_bits);
}

}  // namespace

Bits random_factor(std::mt19937_64& random, OperandRange range, Format format, Format accumulator) {
  if (accumulator == Format::s32) return random() % 256;
  const int reach = FloatFields(accumulator).bias() / 2;
  return random_float(random, range, FloatFields(format), -reach - 6, reach - 1);
}

Bits random_addend(std::mt19937_64& random, OperandRange range, Format format) {
  if (format == Format::s32)
    return range == OperandRange::huge ? 0x7FFF0000 + (random() % 0x20000) : random() >> 32;
  const FloatFields fields(format);
  if (range == OperandRange::tiny && random() % 2 == 0) return 0;
  return random_float(random, range, fields, -fields.bias(), fields.bias());
}

Bits infinity_in(Format format) { return FloatFields(format).infinity(); }

}  // namespace samebits
