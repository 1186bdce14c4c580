// The CUDA math functions that the samplers call, operation for operation as nvcc 13.0 emits them.
#pragma once

#include <cstdint>

#include "kernels/simd/sfu.hpp"
#include "kernels/simd/vector.hpp"

namespace samebits::simd::SAMEBITS_INSTRUCTION_SET {

constexpr float ln2_f32 = 0x1.62E43p-1F;

/// The highest power comes first.
template <class V, class... Rest>
V horner(V x, Lane<V> first, Rest... rest) {
  V sum = splat<V>(first);
  ((sum = fma(sum, x, splat<V>(rest))), ...);
  return sum;
}

/// For a positive normal x.
inline F32 log(F32 x) {
  // x = 2^exponent (1 + m), with 1 + m in [2/3, 4/3).
  const I32 exponent = (as<I32>(x) - 0x3F2AAAAB) >> 23;
  const F32 m = as<F32>(as<I32>(x) - (exponent << 23)) - 1;
  const F32 series =
      horner(m, -0x1.0AA04Ep-3F, 0x1.2073ECp-3F, -0x1.F19B98p-4F, 0x1.1E52AAp-3F, -0x1.55B172p-3F,
             0x1.99DA16p-3F, -0x1.FFFE44p-3F, 0x1.5554Fp-2F, -0x1p-1F);
  return fma(convert<float>(exponent), splat<F32>(ln2_f32), fma(series * m, m, m));
}

inline F32 fast_log(F32 x) { return fast_log2(x) * ln2_f32; }

inline F64 log(F64 x) {
  // x = 2^e y, with y in [sqrt(1/2), sqrt(2)); then log y = 2 atanh(q / 2), q = 2 (y-1) / (y+1).
  constexpr std::uint64_t least_y = 0x3FE6A09F00000000;
  const U64 shifted = as<U64>(x) + (as<std::uint64_t>(1.0) - least_y);
  const F64 e = small_to_f64(shifted >> 52) - 1023;
  const F64 y = as<F64>((shifted << 12 >> 12) + least_y);

  const F64 estimate = estimate_reciprocal(y + 1);
  const F64 error = fma(-(y + 1), estimate, splat<F64>(1));
  const F64 inverse = fma(fma(error, error, error), estimate, estimate);

  const F64 below = y - 1;
  const F64 q = fma(below, inverse, below * inverse);
  const F64 q_residual = inverse * fma(-q, below, 2 * (below - q));
  const F64 series = horner(q * q, 0x1.1380B3AE80F1Ep-20, 0x1.0EE258B7A8B04p-18,
                            0x1.3B2669F02676Fp-16, 0x1.745CBA9AB0956p-14, 0x1.C71C72D1B5154p-12,
                            0x1.24924923BE72Dp-9, 0x1.999999999A3C4p-7, 0x1.5555555555554p-4);
  const F64 tail = fma(q * q * series, q, q_residual);

  const F64 ln2_head = splat<F64>(0x1.62E42FEFA39EFp-1);
  const F64 ln2_tail = splat<F64>(0x1.ABC9E3B39803Fp-56);
  const F64 head = fma(e, ln2_head, q);
  return head + fma(e, ln2_tail, tail - (fma(e, -ln2_head, head) - q));
}

/// Of pi x, for x from 0 to 2.
inline SineCosine<F64> sincospi(F64 x) {
  // Adding 2^52 rounds to a whole number, and leaves it in the low bits.
  const F64 biased = (2 * x) + 0x1p52;
  const U64 quarter_turns = as<U64>(biased);
  const F64 rest = fma(biased - 0x1p52, splat<F64>(-0.5), x);
  const F64 angle = fma(rest, splat<F64>(0x1.921FB54442D18p1), rest * 0x1.1A62633145C07p-53);

  const F64 series =
      horner(angle * angle, 0x1.5DB65F9785EBAp-33, -0x1.AE5F12CB0D246p-26, 0x1.71DE369ACE392p-19,
             -0x1.A01A019DB62A1p-13, 0x1.1111111110818p-7, -0x1.5555555555554p-3, 0);
  const F64 sine = fma(series, angle, angle);
  const F64 cosine =
      horner(angle * angle, -0x1.8FF8320FD8164p-37, 0x1.1EEA7C1EF8528p-29, -0x1.27E4F8E06E6D9p-22,
             0x1.A01A019DDBCE9p-16, -0x1.6C16C16C15D47p-10, 0x1.5555555555551p-5, -0.5, 1);

  const auto is_odd = (quarter_turns & 1) != 0;
  const U64 half_turn_sign = quarter_turns >> 1 << 63;
  // Adding zero makes the zeros of either function positive.
  const auto finished = [&](F64 value) { return as<F64>(as<U64>(value) ^ half_turn_sign) + 0.0; };
  return {finished(is_odd ? cosine : sine), finished(is_odd ? -sine : cosine)};
}

}  // namespace samebits::simd::SAMEBITS_INSTRUCTION_SET
