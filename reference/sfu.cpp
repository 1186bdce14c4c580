// Every function is a quadratic in fixed point. The top bits of a 23-bit fraction choose a row of
// coefficients, and the other bits are the distance into that row's segment.
#include "reference/sfu.hpp"

#include <bit>
#include <cmath>
#include <cstdint>

#include "reference/floats.hpp"
#include "reference/sfu_tables.hpp"

namespace samebits::reference::sfu {
namespace {

constexpr std::uint32_t fraction_mask = (1U << 23) - 1;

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

}  // namespace

float sin_turns(float turns) {
  const float value = sine_of_phase(phase_of(turns));
  return std::signbit(turns) ? -value : value;
}

bool models_angle(float radians) {
  return radians == 0 || (std::isnormal(radians) && std::isnormal(to_turns(radians)));
}

float sin(float radians) { return sin_turns(to_turns(radians)); }
float cos(float radians) { return sine_of_phase(phase_of(to_turns(radians)) + (1U << 23)); }

bool models_log2(float x) { return std::isnormal(x) && x > 0; }

float log2(float x) {
  if (x == 1) return 0;
  const Row& row = log2_rows[fraction_of(x) >> 17];
  const std::uint32_t d = fraction_of(x) % (1U << 17);
  const std::int64_t sum = (std::int64_t{row.constant} << 12) + (std::int64_t{row.linear} * d) +
                           (2 * truncated_square(d) * row.quadratic) + 0x3345;
  const std::int64_t n = (std::int64_t{exponent_of(x)} << 36) + (sum >> 2);
  return (n >= 0 ? truncate_to_f32(n) : -truncate_to_f32(-n - 1)) * 0x1p-36F;
}

bool models_exp2(float x) { return x >= -126 && x < 128; }

float exp2(float x) {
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
  return std::ldexp(static_cast<float>(sum >> 15), exponent - 23);
}

bool models_reciprocal(float x) { return x == 0 || (std::isnormal(x) && std::fabs(x) <= 0x1p126F); }

float reciprocal(float x) {
  if (x == 0) return std::copysign(HUGE_VALF, x);
  const auto significand = static_cast<float>(scaled_reciprocal(fraction_of(x)) >> 15);
  return std::copysign(std::ldexp(significand, -24 - exponent_of(x)), x);
}

bool models_reciprocal64(double x) { return std::isnormal(x) && std::fabs(x) <= 0x1p1022; }

double reciprocal64(double x) {
  const auto high = static_cast<std::uint32_t>(std::bit_cast<std::uint64_t>(x) >> 32);
  const int exponent = static_cast<int>((high >> 20) & 0x7FF) - 1023;
  const std::int64_t significand = scaled_reciprocal((high << 3) & fraction_mask) >> 18;
  return std::copysign(std::ldexp(static_cast<double>(significand), -21 - exponent), x);
}

}  // namespace samebits::reference::sfu
