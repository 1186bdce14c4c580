// The approximate instructions that have an exact model. The reference's special-function unit
// answers for ordinary arguments, and the PTX ISA's tables for zeros, infinities and NaNs.
#include <cmath>
#include <limits>

#include "harness/emulator/reals.hpp"
#include "reference/sfu.hpp"

namespace samebits::emulator {
namespace {

namespace unit = reference::sfu;

using Approximation = std::optional<float>;

constexpr float not_a_number = std::numeric_limits<float>::quiet_NaN();

template <float (*Function)(float)>
Approximation of_angle(float x, bool /*flushes*/) {
  if (!std::isfinite(x)) return not_a_number;
  return unit::models_angle(x) ? Approximation(Function(x)) : std::nullopt;
}

// The unit itself has no subnormals. Without .ftz, ptxas scales around it.

Approximation logarithm(float x, bool /*flushes*/) {
  if (x == 0) return -HUGE_VALF;
  if (!(x > 0)) return not_a_number;
  if (std::isinf(x)) return x;
  return unit::models_log2(x) ? unit::log2(x) : unit::log2(x * 0x1p24F) - 24;
}

Approximation power_of_two(float x, bool flushes) {
  if (unit::models_exp2(x)) return unit::exp2(x);
  if (std::isnan(x)) return x;
  if (x > 0) return HUGE_VALF;
  return flushes || !unit::models_exp2(x / 2) ? 0 : unit::exp2(x / 2) * unit::exp2(x / 2);
}

Approximation reciprocal(float x, bool flushes) {
  if (unit::models_reciprocal(x)) return unit::reciprocal(x);
  if (std::isnan(x)) return x;
  return flushes || std::isinf(x) ? Approximation(std::copysign(0.0F, x)) : std::nullopt;
}

std::optional<std::uint64_t> reciprocal_of_high_word(const Operands& operands) {
  const double x = f64.value(f64.flushed(operands[0] >> 32 << 32));
  if (std::isnan(x)) return 0x7FFFFFFF00000000;
  if (unit::models_reciprocal64(x)) return f64.rounded(unit::reciprocal64(x));
  return f64.rounded(std::copysign(x == 0 ? HUGE_VAL : 0, x));
}

/// A dividend, if there is one, multiplies the function of the last source.
void add_approximation(Forms& forms, const std::string& name, std::size_t sources,
                       Approximation (*function)(float, bool)) {
  for (const bool flushes : {false, true}) {
    const auto scalar = [=](const Operands& x) -> std::optional<std::uint64_t> {
      const auto flushed = [&](std::uint64_t bits) { return flushes ? f32.flushed(bits) : bits; };
      const auto source = [&](std::size_t i) {
        return static_cast<float>(f32.value(flushed(x[i])));
      };
      const Approximation result = function(source(sources - 1), flushes);
      if (!result) return std::nullopt;
      return flushed(f32.rounded(sources == 2 ? source(0) * *result : *result));
    };
    define_scalar(forms, name + (flushes ? ".approx.ftz.f32" : ".approx.f32"),
                  std::vector(sources + 1, f32.operand()), scalar)
        .is_partial = true;
  }
}

}  // namespace

void add_approximations(Forms& forms) {
  add_approximation(forms, "sin", 1, of_angle<unit::sin>);
  add_approximation(forms, "cos", 1, of_angle<unit::cos>);
  add_approximation(forms, "lg2", 1, logarithm);
  add_approximation(forms, "ex2", 1, power_of_two);
  add_approximation(forms, "rcp", 1, reciprocal);
  add_approximation(forms, "div", 2, reciprocal);
  define_scalar(forms, "rcp.approx.ftz.f64", {f64.operand(), f64.operand()},
                reciprocal_of_high_word);
}

}  // namespace samebits::emulator
