// Every function is a quadratic in fixed point. The top bits of a 23-bit fraction choose a row of
// coefficients, and the other bits are the distance into that row's segment.
#include "reference/sfu.hpp"

#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>

#include "reference/sfu_root_tables.hpp"
#include "reference/sfu_tables.hpp"

namespace samebits::reference::sfu {
namespace {

constexpr std::uint32_t fraction_mask = (1U << 23) - 1;
constexpr float not_a_number = f32_from_bits(0x7FFFFFFF);
constexpr double not_a_number64 = f64_from_bits(0x7FFFFFFF00000000);

/// About d^2 / 2^19 for a 17-bit d. The hardware truncates each partial product before it adds.
std::int64_t truncated_square(std::uint32_t d) {
  std::uint32_t sum = 0;
  for (std::uint32_t rest = d; rest != 0; rest &= rest - 1) {
    sum += d >> (18 - std::countr_zero(rest));
  }
  return sum / 2;
}

/// The top 24 significant bits of n, so that it converts to f32 without rounding.
float truncate_to_f32(std::int64_t n) {
  const int excess = 40 - std::countl_zero(static_cast<std::uint64_t>(n));
  return static_cast<float>(excess > 0 ? n >> excess << excess : n);
}

int exponent_of(float x) {
  return static_cast<int>((std::bit_cast<std::uint32_t>(x) >> 23) & 0xFF) - 127;
}

std::uint32_t fraction_of(float x) { return std::bit_cast<std::uint32_t>(x) & fraction_mask; }

bool is_tiny(float x) { return std::fabs(x) < 0x1p-126F; }

/// n * 2^power, which must be a normal f32.
float scaled(std::int64_t n, int power) {
  const double scale = f64_from_bits(static_cast<std::uint64_t>(1023 + power) << 52);
  return static_cast<float>(static_cast<double>(n) * scale);
}

/// What the 64-bit units read of their argument: its high word.
struct HighWord {
  explicit HighWord(double x)
      : bits(std::bit_cast<std::uint64_t>(x) >> 32),
        value(f64_from_bits(bits << 32)),
        exponent(static_cast<int>((bits >> 20) & 0x7FF) - 1023),
        fraction(static_cast<std::uint32_t>(bits << 3) & fraction_mask) {}

  std::uint64_t bits;
  double value;
  int exponent;
  std::uint32_t fraction;
};

/// `phase` counts 2^25ths of a turn.
float sine_of_phase(std::uint32_t phase) {
  const std::uint32_t quadrant = (phase >> 23) % 4;
  const std::uint32_t fraction = (quadrant % 2 == 1 ? ~phase : phase) & fraction_mask;
  const Row& row = sine_rows[fraction >> 17];
  const std::uint32_t d = fraction % (1U << 17);
  const std::int64_t sum = (std::int64_t{row.constant} << 11) + (std::int64_t{row.linear} * d) +
                           (row.quadratic * truncated_square(d));
  const float magnitude = truncate_to_f32(sum) * 0x1p-37F;
  return quadrant >= 2 ? -magnitude : magnitude;
}

std::uint32_t phase_of(float turns) {
  const float magnitude = std::fabs(turns);
  return static_cast<std::uint32_t>((magnitude - std::floor(magnitude)) * 0x1p25F);
}

/// The product with 1/2pi, rounded toward zero. ptxas adds this multiply; PTX does not show it.
float to_turns(float radians) {
  const double exact = double{radians} * double{f32_from_bits(0x3E22F983)};
  constexpr std::uint64_t beyond_f32 = (std::uint64_t{1} << 29) - 1;
  return static_cast<float>(f64_from_bits(std::bit_cast<std::uint64_t>(exact) & ~beyond_f32));
}

/// 2^39 / (1 + fraction / 2^23), nearly.
std::int64_t scaled_reciprocal(std::uint32_t fraction) {
  const Row& row = reciprocal_rows[fraction >> 16];
  const std::uint32_t d = fraction % (1U << 16);
  return (std::int64_t{row.constant} << 13) + (std::int64_t{row.linear} * d) +
         (row.quadratic * truncated_square(2 * d)) + 0x47E7;
}

/// The tables of roots cover [1, 4), with the rows for an odd exponent in their second half.
std::size_t row_of_root(int exponent, std::uint32_t fraction) {
  return (exponent % 2 == 0 ? 0 : 64) + (fraction >> 17);
}

/// 2^40 / sqrt(x) for the x in [1, 4) that has this fraction and an exponent of this parity.
std::int64_t scaled_reciprocal_root(int exponent, std::uint32_t fraction) {
  if (exponent % 2 == 0 && fraction == 0) return std::int64_t{1} << 40;
  const Row& row = reciprocal_root_rows[row_of_root(exponent, fraction)];
  const std::uint32_t d = fraction % (1U << 17);
  return (std::int64_t{row.constant} << 14) + (std::int64_t{row.linear} * d) +
         (4 * truncated_square(d) * row.quadratic) + 0x7FFF;
}

/// Rounds toward zero, except that 2^16 and more become infinite.
Half truncate_to_f16(float x) {
  if (std::isnan(x)) return {0x7FFF};
  const float magnitude = std::fabs(x);
  std::uint32_t bits = (std::bit_cast<std::uint32_t>(magnitude) - ((127U - 15) << 23)) >> 13;
  if (magnitude < 0x1p-14F) bits = static_cast<std::uint32_t>(magnitude * 0x1p24F);
  if (magnitude >= 0x1p16F) bits = 0x7C00;
  return {static_cast<std::uint16_t>((std::signbit(x) ? 0x8000 : 0) | bits)};
}

BFloat16 truncate_to_bf16(float x) {
  return {static_cast<std::uint16_t>(std::bit_cast<std::uint32_t>(x) >> 16)};
}

}  // namespace

float sin_turns(float turns) {
  if (!std::isfinite(turns)) return not_a_number;
  const float value = sine_of_phase(phase_of(turns));
  return std::signbit(turns) ? -value : value;
}

float cos_turns(float turns) {
  return std::isfinite(turns) ? sine_of_phase(phase_of(turns) + (1U << 23)) : not_a_number;
}

float sin(float radians) { return sin_turns(to_turns(radians)); }
float cos(float radians) { return cos_turns(to_turns(radians)); }

float log2(float x) {
  if (is_tiny(x)) return -HUGE_VALF;
  if (!(x > 0)) return not_a_number;
  if (std::isinf(x)) return x;
  if (x == 1) return 0;
  const Row& row = log2_rows[fraction_of(x) >> 17];
  const std::uint32_t d = fraction_of(x) % (1U << 17);
  const std::int64_t sum = (std::int64_t{row.constant} << 12) + (std::int64_t{row.linear} * d) +
                           (2 * truncated_square(d) * row.quadratic) + 0x3345;
  const std::int64_t n = (std::int64_t{exponent_of(x)} << 36) + (sum >> 2);
  return (n >= 0 ? truncate_to_f32(n) : -truncate_to_f32(-n - 1)) * 0x1p-36F;
}

float exp2(float x) {
  if (std::isnan(x)) return not_a_number;
  if (x < -126) return 0;
  if (x >= 128) return HUGE_VALF;
  const auto fixed = static_cast<std::uint32_t>(std::fabs(x) * 0x1p23F);
  auto exponent = static_cast<int>(fixed >> 23);
  std::uint32_t fraction = fixed & fraction_mask;
  if (x < 0) {
    exponent = fraction == 0 ? -exponent : -exponent - 1;
    fraction = fraction == 0 ? 0 : fraction_mask - fraction;
  }
  const Row& row = exp2_rows[fraction >> 17];
  const std::uint32_t d = fraction % (1U << 17);
  const std::int64_t sum = (std::int64_t{row.constant} << 13) + (std::int64_t{row.linear} * d) +
                           (row.quadratic * truncated_square(d)) + 0x77E2;
  return scaled(sum >> 15, exponent - 23);
}

float reciprocal(float x) {
  if (std::isnan(x)) return not_a_number;
  if (is_tiny(x)) return std::copysign(HUGE_VALF, x);
  if (std::fabs(x) > 0x1p126F) return std::copysign(0.0F, x);
  return std::copysign(scaled(scaled_reciprocal(fraction_of(x)) >> 15, -24 - exponent_of(x)), x);
}

float reciprocal_root(float x) {
  if (is_tiny(x)) return std::copysign(HUGE_VALF, x);
  if (!(x > 0)) return not_a_number;
  if (std::isinf(x)) return 0;
  const int exponent = exponent_of(x);
  return scaled(scaled_reciprocal_root(exponent, fraction_of(x)) >> 16, -24 - (exponent >> 1));
}

float root(float x) {
  if (is_tiny(x)) return std::copysign(0.0F, x);
  if (!(x > 0)) return not_a_number;
  if (std::isinf(x)) return x;
  const Row& row = root_rows[row_of_root(exponent_of(x), fraction_of(x))];
  const std::uint32_t d = fraction_of(x) % (1U << 17);
  const std::int64_t sum = (std::int64_t{row.constant} << 15) + (std::int64_t{row.linear} * d) +
                           (2 * truncated_square(d) * row.quadratic) + 0x7FFF;
  return scaled(sum >> 17, (exponent_of(x) >> 1) - 23);
}

float tanh(float x) {
  if (std::isnan(x)) return not_a_number;
  if (std::fabs(x) < 0x1p-8F) return x;
  if (std::fabs(x) >= 8) return std::copysign(1.0F, x);
  const int binade = exponent_of(x) + 8;
  const auto [first_row, row_bits] = tanh_binades[static_cast<std::size_t>(binade)];
  const std::uint32_t position = fraction_of(x) >> (6 - row_bits);
  const WideRow& row = tanh_rows[first_row + (position >> 17)];
  const std::uint32_t d = position % (1U << 17);
  const std::int64_t sum =
      row.constant + (std::int64_t{row.linear} * d) + (row.quadratic * truncated_square(d));
  return std::copysign(truncate_to_f32(sum) * 0x1p-39F, x);
}

double reciprocal64(double x) {
  const HighWord word(x);
  if (std::isnan(word.value)) return not_a_number64;
  if (word.exponent < -1022) return std::copysign(HUGE_VAL, x);
  if (std::fabs(word.value) > 0x1p1022) return std::copysign(0.0, x);
  const std::int64_t significand = scaled_reciprocal(word.fraction) >> 18;
  return std::copysign(std::ldexp(static_cast<double>(significand), -21 - word.exponent), x);
}

double reciprocal_root64(double x) {
  const HighWord word(x);
  if (word.exponent < -1022) return std::copysign(HUGE_VAL, x);
  if (!(word.value > 0)) return not_a_number64;
  if (std::isinf(word.value)) return 0;
  const std::int64_t significand = scaled_reciprocal_root(word.exponent, word.fraction) >> 19;
  return std::ldexp(static_cast<double>(significand), -21 - (word.exponent >> 1));
}

Half exp2(Half x) { return truncate_to_f16(exp2(widen(x))); }
Half tanh(Half x) { return truncate_to_f16(tanh(widen(x))); }
BFloat16 exp2(BFloat16 x) { return truncate_to_bf16(exp2(widen(x))); }
BFloat16 tanh(BFloat16 x) { return truncate_to_bf16(tanh(widen(x))); }

}  // namespace samebits::reference::sfu
