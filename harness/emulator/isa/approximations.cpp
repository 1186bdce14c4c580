// PTX ISA, "Floating-Point Instructions": the approximate ones that have an exact model. The
// reference's special-function unit answers for ordinary arguments, and the ISA's tables for zeros,
// infinities and NaNs. The unit has no subnormals, so without .ftz ptxas scales its argument and
// its result, and these definitions do the same.
#include <cmath>
#include <limits>

#include "harness/emulator/isa/floats.hpp"
#include "reference/sfu.hpp"

namespace samebits::emulator {
namespace {

namespace unit = reference::sfu;

constexpr float not_a_number = std::numeric_limits<float>::quiet_NaN();

float subnormal_scale(float x) { return std::fpclassify(x) == FP_SUBNORMAL ? 0x1p24F : 1; }

template <float (*Function)(float)>
float of_angle(float x, float /*unused*/) {
  if (!std::isfinite(x)) return not_a_number;
  return Function(unit::models_angle(x) ? x : std::copysign(0.0F, x));
}

float logarithm(float x, float /*unused*/) {
  if (x == 0) return -HUGE_VALF;
  if (!(x > 0)) return not_a_number;
  if (std::isinf(x)) return x;
  return unit::models_log2(x) ? unit::log2(x) : unit::log2(x * 0x1p24F) - 24;
}

float flushed_power_of_two(float x, float /*unused*/) {
  if (unit::models_exp2(x)) return unit::exp2(x);
  if (std::isnan(x)) return x;
  return x > 0 ? HUGE_VALF : 0;
}

float power_of_two(float x, float /*unused*/) {
  if (!(x < -126)) return flushed_power_of_two(x, 0);
  const float root = flushed_power_of_two(x / 2, 0);
  return root * root;
}

float flushed_reciprocal(float x, float /*unused*/) {
  if (unit::models_reciprocal(x)) return unit::reciprocal(x);
  return std::isnan(x) ? x : std::copysign(0.0F, x);
}

float reciprocal(float x, float /*unused*/) {
  const float scale = std::fabs(x) > 0x1p126F ? 0.25F : subnormal_scale(x);
  return scale * flushed_reciprocal(x * scale, 0);
}

float quotient(float a, float b) {
  return (a * subnormal_scale(b)) * flushed_reciprocal(b * subnormal_scale(b), 0);
}

float flushed_quotient(float a, float b) {
  return static_cast<float>(
      f32.value(f32.rounded_or_flushed(double{a} * flushed_reciprocal(b, 0))));
}

std::uint64_t reciprocal_of_high_word(const Operands& operands) {
  const double x = f64.value(f64.flushed(operands[0] >> 32 << 32));
  if (std::isnan(x)) return 0x7FFFFFFF00000000;
  if (unit::models_reciprocal64(x)) return f64.rounded(unit::reciprocal64(x));
  return f64.rounded(std::copysign(x == 0 ? HUGE_VAL : 0, x));
}

using Approximation = float (*)(float, float);

void define_approximation(InstructionSet& set, const std::string& name, Approximation plain,
                          Approximation flushing) {
  for (const bool flushes : {false, true}) {
    const auto scalar = [=](const Operands& x) {
      const auto flushed = [&](std::uint64_t bits) { return flushes ? f32.flushed(bits) : bits; };
      const auto source = [&](std::size_t i) {
        return static_cast<float>(f32.value(flushed(x[i])));
      };
      return flushed(f32.rounded((flushes ? flushing : plain)(source(0), source(1))));
    };
    set.define(name + (flushes ? ".approx.ftz.f32" : ".approx.f32"), b32,
               std::vector(name == "div" ? 2 : 1, b32), scalar);
  }
}

}  // namespace

void define_approximations(InstructionSet& set) {
  define_approximation(set, "sin", of_angle<unit::sin>, of_angle<unit::sin>);
  define_approximation(set, "cos", of_angle<unit::cos>, of_angle<unit::cos>);
  define_approximation(set, "lg2", logarithm, logarithm);
  define_approximation(set, "ex2", power_of_two, flushed_power_of_two);
  define_approximation(set, "rcp", reciprocal, flushed_reciprocal);
  define_approximation(set, "div", quotient, flushed_quotient);
  set.define("rcp.approx.ftz.f64", b64, {b64}, reciprocal_of_high_word);
}

}  // namespace samebits::emulator
