// Loops for the common floating-point instructions, which round to nearest, in f32 and f64.
#include "reference/floats.hpp"

#include <cmath>

#include "harness/emulator/isa/fast/loops.hpp"

namespace samebits::emulator {
namespace {

using reference::settled;

template <class T>
void speed_up_arithmetic(InstructionSet& set) {
  constexpr std::string_view type = type_name<T>;
  set.speed_up({"add|add.rn", type}, vectorized([](T a, T b) { return settled(a + b); }));
  set.speed_up({"sub|sub.rn", type}, vectorized([](T a, T b) { return settled(a - b); }));
  set.speed_up({"mul|mul.rn", type}, vectorized([](T a, T b) { return settled(a * b); }));
  set.speed_up({"div.rn", type}, vectorized([](T a, T b) { return settled(a / b); }));
  set.speed_up({"fma.rn", type},
               vectorized([](T a, T b, T c) { return settled(std::fma(a, b, c)); }));
  set.speed_up({"sqrt.rn", type}, vectorized([](T a) { return settled(std::sqrt(a)); }));
  set.speed_up({"neg", type}, vectorized([](T a) { return settled(-a); }));
  set.speed_up({"abs", type},
               vectorized([](T a) { return settled(std::isnan(a) ? a : std::fabs(a)); }));
}

/// A subnormal becomes the zero of its sign.
float flushed(float value) {
  const auto bits = std::bit_cast<uint32_t>(value);
  return std::bit_cast<float>((bits & 0x7F800000) == 0 ? bits & 0x80000000 : bits);
}

/// `doubled` is the same operation with twice the result. It has the one more bit that shows
/// whether `result` reached the smallest normal only by rounding as a subnormal.
float flushed_result(float result, float doubled) {
  const float magnitude = std::fabs(result);
  const bool is_tiny =
      magnitude < 0x1p-126F || (magnitude == 0x1p-126F && std::fabs(doubled) < 0x1p-125F);
  return is_tiny ? std::copysign(0.0F, result) : settled(result);
}

/// A tiny sum is exact, so it needs no second look. Doubling an operand cannot overflow when the
/// result is the smallest normal, and every smaller result is flushed anyway.
void speed_up_flushing_arithmetic(InstructionSet& set) {
  const auto speed_up = [&](std::string_view heads, FastVersions versions) {
    set.speed_up({heads, "ftz.f32"}, versions);
  };
  speed_up("add|add.rn",
           vectorized([](float a, float b) { return settled(flushed(flushed(a) + flushed(b))); }));
  speed_up("sub|sub.rn",
           vectorized([](float a, float b) { return settled(flushed(flushed(a) - flushed(b))); }));
  speed_up("mul|mul.rn", vectorized([](float a, float b) {
             return flushed_result(flushed(a) * flushed(b), 2 * flushed(a) * flushed(b));
           }));
  speed_up("div.rn", vectorized([](float a, float b) {
             return flushed_result(flushed(a) / flushed(b), 2 * flushed(a) / flushed(b));
           }));
  speed_up("fma.rn", vectorized([](float a, float b, float c) {
             return flushed_result(std::fma(flushed(a), flushed(b), flushed(c)),
                                   std::fma(2 * flushed(a), flushed(b), 2 * flushed(c)));
           }));
  speed_up("sqrt.rn", vectorized([](float a) { return settled(std::sqrt(flushed(a))); }));
  speed_up("neg", vectorized([](float a) { return settled(-flushed(a)); }));
  speed_up("abs", vectorized([](float a) { return settled(std::fabs(flushed(a))); }));
}

/// Gives `Function` its loop, and for f32 also the loop that flushes its two sources.
template <class T, class Function>
void speed_up_with_ftz(InstructionSet& set, std::string_view head, Function function) {
  set.speed_up({head, type_name<T>}, vectorized(function));
  if constexpr (std::same_as<T, float>) {
    set.speed_up({head, "ftz.f32"},
                 vectorized([](float a, float b) { return Function{}(flushed(a), flushed(b)); }));
  }
}

/// The comparisons that end in `u` are true when either side is NaN.
template <class T>
void speed_up_comparisons(InstructionSet& set) {
  speed_up_with_ftz<T>(set, "setp.eq", [](T a, T b) { return a == b; });
  speed_up_with_ftz<T>(set, "setp.ne", [](T a, T b) { return a < b || a > b; });
  speed_up_with_ftz<T>(set, "setp.lt", [](T a, T b) { return a < b; });
  speed_up_with_ftz<T>(set, "setp.le", [](T a, T b) { return a <= b; });
  speed_up_with_ftz<T>(set, "setp.gt", [](T a, T b) { return a > b; });
  speed_up_with_ftz<T>(set, "setp.ge", [](T a, T b) { return a >= b; });
  speed_up_with_ftz<T>(set, "setp.equ", [](T a, T b) { return !(a < b) && !(a > b); });
  speed_up_with_ftz<T>(set, "setp.neu", [](T a, T b) { return a != b; });
  speed_up_with_ftz<T>(set, "setp.ltu", [](T a, T b) { return !(a >= b); });
  speed_up_with_ftz<T>(set, "setp.leu", [](T a, T b) { return !(a > b); });
  speed_up_with_ftz<T>(set, "setp.gtu", [](T a, T b) { return !(a <= b); });
  speed_up_with_ftz<T>(set, "setp.geu", [](T a, T b) { return !(a < b); });
  speed_up_with_ftz<T>(set, "setp.nan", [](T a, T b) { return std::isunordered(a, b); });
  speed_up_with_ftz<T>(set, "setp.num", [](T a, T b) { return !std::isunordered(a, b); });
}

/// A number beats a NaN. Of two equal numbers only zeros can differ, and -0 is the lower.
template <bool IsMax>
float extreme_of(float a, float b) {
  const auto [first, second] = std::pair(std::bit_cast<uint32_t>(a), std::bit_cast<uint32_t>(b));
  const auto if_equal = std::bit_cast<float>(IsMax ? first & second : first | second);
  const float chosen = (IsMax ? a > b : a < b) || std::isnan(b) ? a : b;
  return settled(a == b ? if_equal : chosen);
}

}  // namespace

void speed_up_floats(InstructionSet& set) {
  speed_up_arithmetic<float>(set);
  speed_up_arithmetic<double>(set);
  speed_up_flushing_arithmetic(set);
  speed_up_with_ftz<float>(set, "min", [](float a, float b) { return extreme_of<false>(a, b); });
  speed_up_with_ftz<float>(set, "max", [](float a, float b) { return extreme_of<true>(a, b); });
  speed_up_comparisons<float>(set);
  speed_up_comparisons<double>(set);
}

}  // namespace samebits::emulator
