// linspace: PyTorch's. The first half counts up from the start, and the second down from the end.
#pragma once

#include <cmath>
#include <cstdint>
#include <limits>
#include <variant>

#include "reference/range.hpp"
#include "reference/refusal.hpp"

namespace samebits::reference {

template <class T>
struct Linspace {
  T start;
  T end;
  Working<T> step;
  std::uint64_t size;
  bool rounds_each_operation;  ///< to the dtype, so nothing fuses. Only for the 16-bit floats

  /// What is left of a number after one operation of the kernel.
  [[nodiscard]] Working<T> rounded(Working<T> value) const {
    if constexpr (Floating<T>) return rounds_each_operation ? widen(narrow<T>(value)) : value;
    return value;
  }

  static Working<T> real(T value) {
    if constexpr (Floating<T>) {
      return widen(value);
    } else {
      return static_cast<float>(value);
    }
  }

  T operator[](std::uint64_t index) const {
    if (size == 1) return start;
    const bool counts_up = index < size / 2;
    const Working<T> from = real(counts_up ? start : end);
    const Working<T> count = rounded(static_cast<Working<T>>(counts_up ? index : size - 1 - index));
    const Working<T> signed_step = counts_up ? step : -step;
    if (rounds_each_operation) return element_from<T>(from + rounded(signed_step * count));
    return element_from<T>(std::fma(signed_step, count, from));
  }
};

template <class T>
T linspace_end(const Number& number, const Rules& rules) {
  const double real = std::visit([](auto value) { return static_cast<double>(value); }, number);
  if constexpr (Floating<T>) {
    require(std::fabs(real) <= largest_finite<T>,
            "start and end must be finite, and within the range of the dtype");
    if (rules.f64_rounds_once_to_16_bits && std::holds_alternative<double>(number))
      return convert_with_one_rounding<T>(real);
    return std::visit([](auto value) { return convert<T>(value); }, number);
  } else {
    using Limits = std::numeric_limits<T>;
    const auto* const whole = std::get_if<std::int64_t>(&number);
    require(whole != nullptr ? *whole >= Limits::min() && *whole <= Limits::max()
                             : real >= static_cast<double>(Limits::min()) &&
                                   real < std::ldexp(1.0, Limits::digits),
            "start and end must be finite, and within the range of the dtype");
    return std::visit([](auto value) { return static_cast<T>(value); }, number);
  }
}

template <class T>
Linspace<T> linspace(const Number& start, const Number& end, std::int64_t steps,
                     const Rules& rules) {
  using Line = Linspace<T>;
  require(steps >= 0, "steps must not be negative");
  if (steps == 0) return {};
  if (steps == 1) return {.start = linspace_end<T>(start, rules), .size = 1};
  Line line{.start = linspace_end<T>(start, rules),
            .end = linspace_end<T>(end, rules),
            .size = static_cast<std::uint64_t>(steps),
            .rounds_each_operation =
                Floating<T> && sizeof(T) == 2 && !rules.linspace_is_fused_in_16_bits};
  const Working<T> span = line.rounded(Line::real(line.end) - Line::real(line.start));
  require(std::isfinite(span), "end - start is outside the range of the dtype");
  line.step = line.rounded(span / line.rounded(static_cast<Working<T>>(steps - 1)));
  return line;
}

}  // namespace samebits::reference
