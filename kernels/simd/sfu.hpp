// NVIDIA's approximate instructions, bit for bit, on the arguments that the samplers give them.
// The hardware sums a quadratic in about 40 bits; here the sums are split to fit 32-bit lanes.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/simd/table.hpp"
#include "reference/sfu_tables.hpp"

namespace samebits::simd::SAMEBITS_INSTRUCTION_SET {

struct Segments {
  I32 constant;
  I32 linear;
  I32 quadratic;
};

/// The two small coefficients share a word, so a row has room for its mirror image too.
template <std::size_t Size>
class SegmentTable {
 public:
  constexpr explicit SegmentTable(const std::array<reference::sfu::Row, Size>& rows) {
    for (std::size_t i = 0; i < Size; ++i) {
      const reference::sfu::Row& mirrored = rows[Size - 1 - i];
      table_.set(i, {rows[i].constant, slopes_of(rows[i]), mirrored.constant, slopes_of(mirrored)});
    }
  }

  /// Reads only as many low bits of a row's number as it needs.
  Segments operator[](I32 row) const { return with_mirror_image(row)[0]; }

  /// Those of `row`, and of `~row`.
  [[nodiscard]] std::array<Segments, 2> with_mirror_image(I32 row) const {
    const std::array<I32, 4> words = table_[row];
    return {unpacked(words[0], words[1]), unpacked(words[2], words[3])};
  }

 private:
  static constexpr int linear_bits = 17;

  static constexpr std::int32_t slopes_of(const reference::sfu::Row& row) {
    return (row.quadratic << linear_bits) | (row.linear & ((1 << linear_bits) - 1));
  }

  static Segments unpacked(I32 constant, I32 slopes) {
    return {constant, slopes << (32 - linear_bits) >> (32 - linear_bits), slopes >> linear_bits};
  }

  Table<Size> table_;
};

constexpr SegmentTable sine_table(reference::sfu::sine_rows);
constexpr SegmentTable log2_table(reference::sfu::log2_rows);
constexpr SegmentTable reciprocal_table(reference::sfu::reciprocal_rows);

/// The hardware squares a 17-bit d without the partial products below 2^18, and halves the sum.
/// With d = 2^9 high + low, that keeps all of high^2, none of low^2, and seven cross terms twice.
/// None of them has the last two bits of d, so 16-bit lanes are enough.
inline U16 truncated_squares(U16 quarter_of_d) {
  const U16 high = quarter_of_d >> 7;
  const U16 low_on_top = quarter_of_d << 9;
  return with_indices<7>([&]<unsigned... Bit>() {
    return (((high * high) >> 1) + ... + multiply_high(high & splat<U16>(2 << Bit), low_on_top));
  });
}

inline I32 truncated_square(I32 d) { return as<I32>(truncated_squares(as<U16>(d >> 2))); }

/// high 2^LowBits + low, cut to 24 bits. Each part is below 2^24, and low below 2^LowBits.
template <int LowBits>
F32 truncate_to_f32(I32 high, I32 low) {
  return add_toward_zero(convert<float>(high) * float{1 << LowBits}, convert<float>(low));
}

/// Negative where the top bit of `sign` is set.
inline F32 with_sign(float magnitude, I32 sign) {
  return as<F32>((as<U32>(sign) & 0x80000000) | as<std::uint32_t>(magnitude));
}

/// floor((linear d + rest) / 4), although the product may need 33 bits.
inline I32 quarter_of_sum(I32 linear, I32 d, I32 rest) {
  return (linear * (d >> 2)) + (((linear * (d & 3)) + rest) >> 2);
}

/// 2^37 times the sine of a 23-bit fraction of a quarter turn.
inline F32 sine_in_quadrant(const Segments& segments, I32 fraction, I32 square) {
  const auto [constant, linear, quadratic] = segments;
  // A sine rises through its first quadrant, so this is never negative. It needs all 32 bits.
  const U32 rise = (as<U32>(linear) * as<U32>(fraction & 0x1FFFF)) + as<U32>(quadratic * square);
  return truncate_to_f32<14>((constant + as<I32>(rise >> 11)) >> 3,
                             as<I32>((as<U32>(constant) << 11) + rise) & 0x3FFF);
}

template <class V>
struct SineCosine {
  V sine;
  V cosine;
};

/// An angle in 2^-25 of a turn, as the unit prepares it.
struct Phase {
  I32 steps;
  I32 squares;  ///< the sine's in the low half, and the cosine's in the high one

  /// The sine mirrors its fraction in odd quadrants, and the cosine in even ones.
  [[nodiscard]] I32 sine_fraction() const { return steps ^ (steps << 8 >> 31); }
};

/// For an angle from 2^-32 up to a turn.
inline Phase phase_of(F32 radians) {
  constexpr float steps_per_radian = 0x1.45F306p22F;
  Phase phase{convert<std::int32_t>(multiply_toward_zero(radians, splat<F32>(steps_per_radian)))};
  const I32 quarter_of_d = (phase.sine_fraction() >> 2) & 0x7FFF;
  phase.squares =
      as<I32>(truncated_squares(as<U16>((quarter_of_d | (quarter_of_d << 16)) ^ 0x7FFF0000)));
  return phase;
}

inline SineCosine<F32> fast_sincos(Phase phase) {
  const I32 past_half_turn = phase.steps << 7;
  const I32 in_odd_quadrant = phase.steps << 8;
  const I32 fraction = phase.sine_fraction();
  const auto [rising, falling] = sine_table.with_mirror_image(fraction >> 17);
  return {sine_in_quadrant(rising, fraction, phase.squares & 0xFFFF) *
              with_sign(0x1p-37F, past_half_turn),
          sine_in_quadrant(falling, ~fraction, phase.squares >> 16) *
              with_sign(0x1p-37F, past_half_turn ^ in_odd_quadrant)};
}

/// For x from 2^-33 up to 1, which is excluded.
inline F32 fast_log2(F32 x) {
  const I32 bits = as<I32>(x);
  const auto [constant, linear, quadratic] = log2_table[bits >> 17];
  const I32 d = bits & 0x1FFFF;
  const I32 rise = quarter_of_sum(linear, d, (2 * quadratic * truncated_square(d)) + 0x3345);

  // In units of 2^-36, the result is exponent 2^36 + constant 2^10 + rise.
  const I32 low = ((constant & 0xFF) << 10) + rise;
  const I32 high = (((bits >> 23) - 127) << 18) + (constant >> 8) + (low >> 18);
  // The hardware negates by inverting the bits.
  const I32 sign = high >> 31;
  return truncate_to_f32<18>(high ^ sign, (low ^ sign) & 0x3FFFF) * with_sign(0x1p-36F, sign);
}

/// MUFU.RCP64H, from the high word of a positive f64 to that of its reciprocal.
inline I32 reciprocal_high_word(I32 high) {
  const auto [constant, linear, quadratic] = reciprocal_table[high >> 13];
  const I32 d = (high & 0x1FFF) << 3;
  const I32 fall = quarter_of_sum(linear, d, (quadratic * truncated_square(2 * d)) + 0x47E7);
  // From 2^20 to 2^21: its leading bit adds itself to the exponent.
  const I32 significand = (constant + (fall >> 11)) >> 5;
  return (2044 << 20) - (high & 0x7FF00000) + significand;
}

inline F64 estimate_reciprocal(F64 x) {
  return as<F64>(as<U64>(reciprocal_high_word(as<I32>(as<U64>(x) >> 32))) << 32);
}

}  // namespace samebits::simd::SAMEBITS_INSTRUCTION_SET
