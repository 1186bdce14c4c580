// PTX ISA, "Data Movement and Conversion Instructions": cvt to and from the formats that only
// tensor cores compute in, which are tf32 and the floats of 8, 6 and 4 bits. Where the ISA does not
// say which NaN a conversion gives, these follow the host code in NVIDIA's cuda_fp8.hpp.
#include <algorithm>
#include <cmath>

#include "harness/core/format.hpp"
#include "harness/emulator/isa/floats.hpp"

namespace samebits::emulator {
namespace {

/// A format that may keep no exponent for infinities and NaNs.
struct Minifloat {
  std::string_view name;
  unsigned bits;
  int fraction_bits;
  std::uint64_t largest;  ///< the bits of its largest number
  unsigned oldest_gpu;

  [[nodiscard]] std::uint64_t sign() const { return std::uint64_t{1} << (bits - 1); }
  [[nodiscard]] int bias() const { return static_cast<int>(sign() >> (fraction_bits + 1)) - 1; }

  /// How many bits each of a pair takes up.
  [[nodiscard]] unsigned stride() const { return bits == 4 ? 4 : 8; }

  [[nodiscard]] double value(std::uint64_t pattern) const {
    const std::uint64_t magnitude = pattern % sign();
    const int field = std::max(static_cast<int>(magnitude >> fraction_bits), 1);
    const auto steps = static_cast<int>(magnitude) - ((field - 1) << fraction_bits);
    double result = std::ldexp(steps, field - bias() - fraction_bits);
    if (magnitude > largest) result = magnitude % (1U << fraction_bits) == 0 ? HUGE_VAL : NAN;
    return (pattern & sign()) != 0 ? -result : result;
  }

  /// Rounds to nearest even, and saturates. In a format without NaNs, a NaN becomes the largest.
  [[nodiscard]] std::uint64_t rounded(double number) const {
    if (std::isnan(number)) return sign() - 1;
    const double magnitude = std::min(std::fabs(number), value(largest));
    const int exponent = std::max(std::ilogb(magnitude), 1 - bias());
    const auto steps = static_cast<int>(std::rint(std::ldexp(magnitude, fraction_bits - exponent)));
    return (std::signbit(number) ? sign() : 0) |
           static_cast<std::uint64_t>(((exponent + bias() - 1) << fraction_bits) + steps);
  }
};

constexpr auto minifloats = std::to_array<Minifloat>({{"e4m3", 8, 3, 0x7E, 89},
                                                      {"e5m2", 8, 2, 0x7B, 89},
                                                      {"e2m3", 6, 3, 0x1F, 100},
                                                      {"e3m2", 6, 2, 0x1F, 100},
                                                      {"e2m1", 4, 1, 0x7, 100}});

/// These convert two numbers at once, and the first of two sources goes to the upper half.
void define_minifloat(InstructionSet& set, const Minifloat& type, bool rectifies) {
  const auto clamped = [=](double value) { return rectifies && value <= 0 ? 0 : value; };
  const auto pair_of = [=](double upper, double lower) {
    return type.rounded(clamped(upper)) << type.stride() | type.rounded(clamped(lower));
  };
  const std::string_view relu = rectifies ? ".relu" : "";
  const std::string narrowing = formatted("cvt.rn.satfinite{}.{}x2", relu, type.name);
  const OperandType pair{2 * type.stride()};
  set.define(narrowing + ".f32", pair, {b32, b32},
             [=](const Operands& x) { return pair_of(f32.value(x[0]), f32.value(x[1])); })
      .oldest_gpu = type.oldest_gpu;
  set.define(formatted("cvt.rn{}.f16x2.{}x2", relu, type.name), b32, {pair},
             [=](const Operands& x) {
               return f16.rounded(clamped(type.value(x[0] >> type.stride()))) << 16 |
                      f16.rounded(clamped(type.value(x[0])));
             })
      .oldest_gpu = type.oldest_gpu;
  if (type.bits != 8) return;
  set.define(narrowing + ".f16x2", pair, {b32},
             [=](const Operands& x) { return pair_of(f16.value(x[0] >> 16), f16.value(x[0])); })
      .oldest_gpu = type.oldest_gpu;
}

/// ue8m0, the scale of a block of minifloats, is the exponent of an f32 alone.
void define_scales(InstructionSet& set, bool rounds_up, bool saturates) {
  const auto scale_of = [=](std::uint64_t pattern) {
    const std::uint64_t magnitude = pattern % f32.sign();
    if (magnitude > f32.infinity()) return std::uint64_t{0xFF};
    const bool is_raised = rounds_up && magnitude > f32.smallest_normal() / 2;
    const std::uint64_t raised = magnitude + (is_raised ? f32.smallest_normal() - 1 : 0);
    return std::min<std::uint64_t>(raised >> f32.fraction_bits, saturates ? 0xFE : 0xFF);
  };
  const std::string head =
      formatted("cvt.{}{}.ue8m0x2", rounds_up ? "rp" : "rz", saturates ? ".satfinite" : "");
  set.define(head + ".f32", {16}, {b32, b32},
             [=](const Operands& x) { return scale_of(x[0]) << 8 | scale_of(x[1]); })
      .oldest_gpu = 100;
  set.define(
         head + ".bf16x2", {16}, {b32},
         [=](const Operands& x) { return scale_of(x[0] & 0xFFFF0000) << 8 | scale_of(x[0] << 16); })
      .oldest_gpu = 100;
}

std::uint64_t scale_as_bf16(std::uint64_t scale) {
  return bf16.rounded(scale == 0xFF ? NAN : std::ldexp(1.0, static_cast<int>(scale) - 127));
}

/// tf32 lies in the top 19 bits of an f32.
constexpr FloatType tf32{".tf32", 19, 10};
constexpr unsigned beyond_tf32 = 13;

/// ptxas does .rna with integer instructions, which treat a NaN as they treat an infinity.
std::uint64_t tf32_with_ties_away(std::uint64_t pattern, bool saturates) {
  const bool is_finite = std::isfinite(f32.value(pattern));
  const std::uint64_t kept = (pattern + (is_finite ? 1U << (beyond_tf32 - 1) : 0)) >> beyond_tf32;
  return (saturates && kept % tf32.sign() >= tf32.infinity() ? kept - 1 : kept) << beyond_tf32;
}

void define_tf32(InstructionSet& set, bool saturates) {
  const std::string_view satfinite = saturates ? ".satfinite" : "";
  set.define(formatted("cvt.rna{}.tf32.f32", satfinite), b32, {b32},
             [=](const Operands& x) { return tf32_with_ties_away(x[0], saturates); })
      .oldest_gpu = 80;
  for (const auto& [modifier, rounding] : std::span(roundings).first(2)) {
    for (const bool rectifies : {false, true}) {
      const Scalar scalar = [=](const Operands& x) {
        const double value = f32.value(x[0]);
        const std::uint64_t result = tf32.rounded(rectifies && value <= 0 ? 0 : value, rounding);
        return (saturates ? tf32.made_finite(result) : result) << beyond_tf32;
      };
      set.define(formatted("cvt{}{}{}.tf32.f32", modifier, satfinite, rectifies ? ".relu" : ""),
                 b32, {b32}, scalar)
          .oldest_gpu = saturates ? 100 : 90;
    }
  }
}

}  // namespace

void define_narrow_conversion(InstructionSet& set) {
  for (const bool option : {false, true}) {
    for (const Minifloat& type : minifloats) define_minifloat(set, type, option);
    define_scales(set, false, option);
    define_scales(set, true, option);
    define_tf32(set, option);
  }
  set.define("cvt.rn.bf16x2.ue8m0x2", b32, {{16}},
             [](const Operands& x) {
               return scale_as_bf16(x[0] >> 8) << 16 | scale_as_bf16(x[0] % 256);
             })
      .oldest_gpu = 100;
}

}  // namespace samebits::emulator
