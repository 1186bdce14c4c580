// exponential: Tensor.exponential_ in both frameworks.
#pragma once

#include <algorithm>
#include <cmath>
#include <concepts>
#include <cstdint>
#include <limits>

#include "reference/real_argument.hpp"
#include "reference/variates.hpp"

namespace samebits::reference {

template <Floating T>
struct Exponential {
  Working<T> scale;  ///< -1 / rate
  bool takes_log_in_f32;
  bool mirrors_draw;  ///< never in f64

  [[nodiscard]] unsigned lanes() const { return lanes_of<Working<T>>; }

  T operator()(const Words& words, unsigned lane) const {
    if (mirrors_draw) return narrow<T>(scale * mirrored_logarithm(words[lane]));
    return narrow<T>(scale * logarithm(unit_variate<Working<T>>(words, lane)));
  }

 private:
  /// log(1 - u) for the unit draw u of a word. An f32 near 1 cannot hold 1 - u for a small u, so
  /// below 2^-8 three terms of the series of log(1 - u) are used. Above, 1 - u is the unit draw of
  /// the inverted word.
  [[nodiscard]] static float mirrored_logarithm(std::uint32_t word) {
    if (word >= 0xFFFFFF) return device_math::fast_log(unit_of_word(~word));
    const float u = unit_of_word(word);
    const float series = u * std::fma(u, std::fma(u, 1.0F / 3, 0.5F), 1.0F);
    constexpr float smallest_f16 = 0x1p-24F;
    return -(std::same_as<T, Half> ? std::max(series, smallest_f16) : series);
  }

  [[nodiscard]] Working<T> logarithm(Working<T> unit) const {
    // Keeps the result above zero.
    constexpr Working<T> half_epsilon = std::numeric_limits<Working<T>>::epsilon() / 2;
    if (unit >= 1 - half_epsilon) return -half_epsilon;
    return takes_log_in_f32 ? device_math::log(static_cast<float>(unit))
                            : device_math::fast_log(unit);
  }
};

template <Floating T>
Exponential<T> exponential(double rate, const Rules& rules) {
  const Working<T> scale = -1 / real_argument<T>("rate", rate, rules);
  if (rules.checks_arguments) require(rate > 0, "rate must be above zero");
  require(std::isfinite(scale), "rate is too close to zero: its reciprocal is not finite");
  return {.scale = scale,
          .takes_log_in_f32 = std::same_as<T, double> && rules.f64_exponential_takes_log_in_f32,
          .mirrors_draw = !std::same_as<T, double> && rules.exponential_mirrors_draw};
}

}  // namespace samebits::reference
