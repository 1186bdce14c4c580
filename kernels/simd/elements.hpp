// Between a tensor's elements and the vectors in which a GPU would do their arithmetic.
#pragma once

#include <cstdint>
#include <type_traits>

#include "kernels/simd/kernels.hpp"
#include "kernels/simd/vector.hpp"

namespace samebits::simd::SAMEBITS_INSTRUCTION_SET {

enum class Half : std::uint16_t {};
enum class BFloat16 : std::uint16_t {};

template <class T>
using Working = std::conditional_t<std::is_same_v<T, double>, F64, F32>;

/// The unsigned integer of an element's size.
template <class T>
using Bits = std::make_unsigned_t<
    std::conditional_t<std::is_same_v<T, double>, std::uint64_t,
                       std::conditional_t<std::is_same_v<T, float>, std::uint32_t, T>>>;

template <class T>
using Stored = Like<Bits<T>, Working<T>>;

template <class Visitor>
void visit_floating(Type type, Visitor visitor) {
  if (type == Type::f16) visitor.template operator()<Half>();
  if (type == Type::bf16) visitor.template operator()<BFloat16>();
  if (type == Type::f32) visitor.template operator()<float>();
  if (type == Type::f64) visitor.template operator()<double>();
}

template <class Visitor>
void visit_wide_integer(Type type, Visitor visitor) {
  if (type == Type::i32) visitor.template operator()<std::int32_t>();
  if (type == Type::i64) visitor.template operator()<std::int64_t>();
}

template <class Visitor>
void visit_any(Type type, Visitor visitor) {
  if (type == Type::i8) visitor.template operator()<std::int8_t>();
  if (type == Type::i16) visitor.template operator()<std::int16_t>();
  visit_wide_integer(type, visitor);
  visit_floating(type, visitor);
}

inline I32 magnitude_bits(F32 x) { return as<I32>(x) & 0x7FFFFFFF; }
inline I32 is_nan(F32 x) { return magnitude_bits(x) > 0x7F800000; }

/// Arithmetic on a GPU yields one f32 NaN, where x86 would pass a payload on.
inline F32 settled(F32 x) { return is_nan(x) ? as<F32>(splat<I32>(0x7FFFFFFF)) : x; }
inline F64 settled(F64 x) { return x; }

/// To nearest even.
template <int Count>
U32 round_off_low_bits(U32 bits) {
  return (bits + ((1U << (Count - 1)) - 1) + ((bits >> Count) & 1)) >> Count;
}

#if defined(__AVX512F__)

inline Stored<Half> to_half(F32 x) {
  return as<Stored<Half>>(_mm512_maskz_cvtps_ph(0xFFFF, x, _MM_FROUND_TO_NEAREST_INT));
}
inline F32 from_half(Stored<Half> bits) { return _mm512_cvtph_ps(as<__m256i>(bits)); }

#elif defined(__AVX2__)

inline Stored<Half> to_half(F32 x) {
  return as<Stored<Half>>(_mm256_cvtps_ph(x, _MM_FROUND_TO_NEAREST_INT));
}
inline F32 from_half(Stored<Half> bits) { return _mm256_cvtph_ps(as<__m128i>(bits)); }

#else

constexpr std::uint32_t half_rebias = (127 - 15) << 23;

inline Stored<Half> to_half(F32 x) {
  const F32 magnitude = as<F32>(magnitude_bits(x));
  // The last place of 0.5 is that of an f16 subnormal, so the addition does the rounding.
  const U32 subnormal = as<U32>(magnitude + 0.5F) - as<std::uint32_t>(0.5F);
  U32 bits = round_off_low_bits<13>(as<U32>(magnitude) - half_rebias);
  bits = magnitude < 0x1p-14F ? subnormal : bits;
  bits = magnitude >= 0x1p16F ? splat<U32>(0x7C00) : bits;
  bits = is_nan(x) ? splat<U32>(0x7FFF) : bits;
  return convert<std::uint16_t>(bits | ((as<U32>(x) >> 16) & 0x8000));
}

inline F32 from_half(Stored<Half> stored) {
  const U32 bits = convert<std::uint32_t>(stored);
  const I32 magnitude = as<I32>(bits & 0x7FFF);
  U32 wide = as<U32>(magnitude << 13) + half_rebias;
  wide = magnitude >= 0x7C00 ? wide + half_rebias : wide;
  wide = magnitude < 0x0400 ? as<U32>(convert<float>(magnitude) * 0x1p-24F) : wide;
  return as<F32>(wide | ((bits & 0x8000) << 16));
}

#endif

inline U32 to_bfloat16(F32 x) {
  return is_nan(x) ? splat<U32>(0x7FFF) : round_off_low_bits<16>(as<U32>(x));
}

/// A NaN becomes 0x7FFF in the 16-bit types, as it does on NVIDIA GPUs.
template <class T>
Stored<T> narrow(Working<T> x) {
  if constexpr (std::is_same_v<T, Half>) {
    return to_half(settled(x));
  } else if constexpr (std::is_same_v<T, BFloat16>) {
    return convert<std::uint16_t>(to_bfloat16(x));
  } else {
    return as<Stored<T>>(x);
  }
}

template <class T>
Working<T> widen(Stored<T> bits) {
  if constexpr (std::is_same_v<T, Half>) {
    return from_half(bits);
  } else if constexpr (std::is_same_v<T, BFloat16>) {
    return as<F32>(convert<std::uint32_t>(bits) << 16);
  } else {
    return as<Working<T>>(bits);
  }
}

/// What a tensor of T would give back.
template <class T>
Working<T> rounded(Working<T> x) {
  if constexpr (std::is_same_v<T, BFloat16>) {
    return as<F32>(to_bfloat16(x) << 16);
  } else {
    return widen<T>(narrow<T>(x));
  }
}

}  // namespace samebits::simd::SAMEBITS_INSTRUCTION_SET
