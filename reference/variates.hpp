// From four random words to uniform and normal numbers, as cuRAND's device API makes them.
#pragma once

#include <cmath>
#include <concepts>
#include <cstddef>
#include <cstdint>

#include "reference/device_math.hpp"
#include "reference/floats.hpp"
#include "reference/philox.hpp"
#include "reference/sfu.hpp"

namespace samebits::reference {

/// The number of values that one draw yields.
template <std::floating_point Real>
inline constexpr unsigned lanes_of = sizeof(Words) / sizeof(Real);

inline float unit_of_word(std::uint32_t word) {
  return std::fma(static_cast<float>(word), 0x1p-32F, 0x1p-33F);
}

/// A number in (0, 1]. It does reach 1: in f32, once in 2^25 draws.
template <std::floating_point Real>
Real unit_variate(const Words& words, std::size_t lane) {
  if constexpr (std::same_as<Real, float>) {
    return unit_of_word(words[lane]);
  } else {
    const std::uint64_t bits = words[2 * lane] ^ (std::uint64_t{words[(2 * lane) + 1]} << 21);
    return std::fma(static_cast<double>(bits), 0x1p-53, 0x1p-54);
  }
}

/// Box-Muller. Lanes come in pairs that share a radius and an angle; the even one takes the sine.
template <std::floating_point Real>
Real normal_variate(const Words& words, std::size_t lane) {
  const std::size_t pair = lane - (lane % 2);
  const Real radius = std::sqrt(-2 * device_math::log(unit_variate<Real>(words, pair)));
  if constexpr (std::same_as<Real, float>) {
    constexpr float step = f32_from_bits(0x30C90FDB);  // 2 pi / 2^32
    const float angle = std::fma(static_cast<float>(words[pair + 1]), step, step / 2);
    return radius * (lane == pair ? sfu::sin(angle) : sfu::cos(angle));
  } else {
    const auto [sine, cosine] = device_math::sincospi(2 * unit_variate<double>(words, 1));
    return radius * (lane == pair ? sine : cosine);
  }
}

}  // namespace samebits::reference
