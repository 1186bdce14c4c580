// The four floating element types, and rounding between them. All rounding is to nearest even.
#pragma once

#include <bit>
#include <cmath>
#include <concepts>
#include <cstdint>
#include <limits>
#include <type_traits>

namespace samebits::reference {

struct Half {
  std::uint16_t bits;
};

struct BFloat16 {
  std::uint16_t bits;
};

template <class T>
concept Floating = std::same_as<T, Half> || std::same_as<T, BFloat16> || std::same_as<T, float> ||
                   std::same_as<T, double>;

/// The type in which a GPU does a tensor's arithmetic.
template <class T>
using Working = std::conditional_t<std::same_as<T, double>, double, float>;

template <Floating T>
inline constexpr int significand_bits = std::numeric_limits<T>::digits;
template <>
inline constexpr int significand_bits<Half> = 11;
template <>
inline constexpr int significand_bits<BFloat16> = 8;

template <Floating T>
inline constexpr double largest_finite = std::numeric_limits<T>::max();
template <>
inline constexpr double largest_finite<Half> = 0x1.FFCp15;
template <>
inline constexpr double largest_finite<BFloat16> = 0x1.FEp127;

constexpr float f32_from_bits(std::uint32_t bits) { return std::bit_cast<float>(bits); }
constexpr double f64_from_bits(std::uint64_t bits) { return std::bit_cast<double>(bits); }

inline float widen(float value) { return value; }
inline double widen(double value) { return value; }
inline float widen(BFloat16 value) { return f32_from_bits(std::uint32_t{value.bits} << 16); }

inline float widen(Half value) {
  const std::uint32_t sign = std::uint32_t{value.bits & 0x8000U} << 16;
  const std::uint32_t magnitude = value.bits & 0x7FFFU;
  if (magnitude < 0x0400) {
    const float subnormal = static_cast<float>(magnitude) * 0x1p-24F;
    return sign != 0 ? -subnormal : subnormal;
  }
  const std::uint32_t rebias = magnitude >= 0x7C00 ? 255 - 31 : 127 - 15;
  return f32_from_bits(sign | ((magnitude << 13) + (rebias << 23)));
}

namespace detail {

constexpr std::uint32_t round_off_low_bits(std::uint32_t value, int count) {
  const std::uint32_t kept_is_odd = (value >> count) & 1U;
  return (value + (1U << (count - 1)) - 1 + kept_is_odd) >> count;
}

inline std::uint32_t half_magnitude(float magnitude) {
  if (magnitude >= 0x1.FFEp15F) return 0x7C00;  // 65520, halfway from the largest f16 to 2^16
  if (magnitude < 0x1p-14F) return static_cast<std::uint32_t>(std::rint(magnitude * 0x1p24F));
  return round_off_low_bits(std::bit_cast<std::uint32_t>(magnitude) - ((127U - 15) << 23), 13);
}

/// Truncates, and sets the last bit if anything was lost. A second rounding, to a type with at
/// least two bits fewer, then gives what one rounding of `value` would have given.
inline float round_to_odd(double value) {
  const auto nearest = static_cast<float>(value);
  if (nearest == value || std::isnan(value)) return nearest;
  const std::uint32_t overshoot = std::fabs(nearest) > std::fabs(value) ? 1 : 0;
  return f32_from_bits((std::bit_cast<std::uint32_t>(nearest) - overshoot) | 1U);
}

}  // namespace detail

/// A NaN becomes 0x7FFF in the 16-bit types, as it does on NVIDIA GPUs.
template <Floating T>
T narrow(Working<T> value) {
  if constexpr (std::floating_point<T>) {
    return value;
  } else {
    if (std::isnan(value)) return T{0x7FFF};
    const auto bits = std::bit_cast<std::uint32_t>(value);
    if constexpr (std::same_as<T, BFloat16>) {
      return T{static_cast<std::uint16_t>(detail::round_off_low_bits(bits, 16))};
    } else {
      const std::uint32_t sign = (bits >> 16) & 0x8000U;
      return T{static_cast<std::uint16_t>(sign | detail::half_magnitude(std::fabs(value)))};
    }
  }
}

/// Rounds twice for the 16-bit types, by way of f32, as Paddle does and PyTorch did up to 2.15.
template <Floating T, class Number>
T convert(Number value) {
  return narrow<T>(static_cast<Working<T>>(value));
}

template <Floating T>
T convert_with_one_rounding(double value) {
  return sizeof(T) == 2 ? convert<T>(detail::round_to_odd(value)) : convert<T>(value);
}

/// Makes an element of any dtype. An integer dtype drops the fraction, and saturates.
template <class T>
T element_from(Working<T> value) {
  if constexpr (Floating<T>) {
    return narrow<T>(value);
  } else {
    using Limits = std::numeric_limits<T>;
    if (value >= static_cast<float>(Limits::max())) return Limits::max();
    return value <= static_cast<float>(Limits::min()) ? Limits::min() : static_cast<T>(value);
  }
}

/// f32 arithmetic on a GPU yields one NaN, where x86 would pass a payload on.
inline float settled(float value) { return std::isnan(value) ? f32_from_bits(0x7FFFFFFF) : value; }
inline double settled(double value) { return value; }

}  // namespace samebits::reference
