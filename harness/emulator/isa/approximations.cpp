// PTX ISA, "Floating-Point Instructions" and "Half Precision Floating-Point Instructions": the
// approximate ones. The reference has the special-function unit, which knows no subnormals. Without
// .ftz, ptxas scales the unit's argument and its result, and these definitions do the same.
#include <bit>
#include <cmath>

#include "harness/emulator/isa/floats.hpp"
#include "reference/sfu.hpp"

namespace samebits::emulator {
namespace {

namespace unit = reference::sfu;

bool is_tiny(float x) { return std::fabs(x) < 0x1p-126F; }

/// What brings a divisor, and its reciprocal, among the normal numbers.
float scale_for_tiny(float divisor) { return is_tiny(divisor) ? 0x1p24F : 1; }
float scale_for_huge(float divisor) { return std::fabs(divisor) > 0x1p126F ? 0.25F : 1; }
float scale_for(float divisor) { return scale_for_tiny(divisor) * scale_for_huge(divisor); }

float logarithm(float x) { return is_tiny(x) ? unit::log2(x * 0x1p24F) - 24 : unit::log2(x); }

float power_of_two(float x) {
  if (!(x < -126)) return unit::exp2(x);
  const float root = unit::exp2(x / 2);
  return root * root;
}

float reciprocal(float x) { return unit::reciprocal(x * scale_for(x)) * scale_for(x); }

float square_root(float x) {
  return is_tiny(x) ? unit::root(x * 0x1p24F) * 0x1p-12F : unit::root(x);
}

float reciprocal_root(float x) {
  return is_tiny(x) ? unit::reciprocal_root(x * 0x1p24F) * 0x1p12F : unit::reciprocal_root(x);
}

/// The unit's estimate, and one step of third order.
double refined_reciprocal_root(double x) {
  if (std::isnan(x)) return x + x;
  if (x < 0) return reference::f64_from_bits(0xFFF8000000000000);
  if (x == 0 || std::isinf(x)) return unit::reciprocal_root64(x);
  const bool is_subnormal = x < 0x1p-1022;
  const double scaled = is_subnormal ? x * 0x1p54 : x;
  const double estimate = unit::reciprocal_root64(scaled);
  const double error = std::fma(scaled, -(estimate * estimate), 1);
  const double refined = std::fma(std::fma(error, 0.375, 0.5), estimate * error, estimate);
  return is_subnormal ? refined * 0x1p27 : refined;
}

float float_of(std::uint64_t bits) {
  return std::bit_cast<float>(static_cast<std::uint32_t>(bits));
}

std::uint64_t bits_of(float x) { return std::bit_cast<std::uint32_t>(reference::settled(x)); }

float flushed_product(float a, float b) {
  return float_of(f32.rounded_or_flushed(double{is_tiny(a) ? std::copysign(0.0F, a) : a} * b));
}

void define_on_f32(InstructionSet& set, const std::string& opcode, float (*function)(float)) {
  set.define(opcode, b32, {b32},
             [function](const Operands& x) { return bits_of(function(float_of(x[0]))); });
}

void define_with_ftz(InstructionSet& set, const std::string& name, float (*scaling)(float),
                     float (*flushing)(float)) {
  define_on_f32(set, name + ".approx.f32", scaling);
  define_on_f32(set, name + ".approx.ftz.f32", flushing);
}

void define_on_f64(InstructionSet& set, const std::string& opcode, double (*function)(double)) {
  set.define(opcode, b64, {b64},
             [function](const Operands& x) { return f64.rounded(function(f64.value(x[0]))); });
}

/// Both kinds of division multiply by the unit's reciprocal, and neither refines it. They differ
/// only in the divisors for which they first scale both operands.
void define_division(InstructionSet& set, const std::string& head, float (*scale)(float),
                     float (*flushing_scale)(float)) {
  set.define(head + ".f32", b32, {b32, b32}, [scale](const Operands& x) {
    const float by = scale(float_of(x[1]));
    return bits_of((float_of(x[0]) * by) * unit::reciprocal(float_of(x[1]) * by));
  });
  set.define(head + ".ftz.f32", b32, {b32, b32}, [flushing_scale](const Operands& x) {
    const float by = flushing_scale(float_of(x[1]));
    const float dividend = by == 1 ? float_of(x[0]) : flushed_product(float_of(x[0]), by);
    return bits_of(flushed_product(dividend, unit::reciprocal(float_of(x[1]) * by)));
  });
}

template <class Type>
void define_on_halves(InstructionSet& set, const std::string& opcode, Type (*function)(Type),
                      unsigned oldest_gpu) {
  const Scalar scalar = [function](const Operands& x) {
    return function(Type{static_cast<std::uint16_t>(x[0])}).bits;
  };
  set.define(opcode, {16}, {{16}}, scalar).oldest_gpu = oldest_gpu;
  set.define(opcode + "x2", b32, {b32}, on_both_halves(scalar)).oldest_gpu = oldest_gpu;
}

}  // namespace

void define_approximations(InstructionSet& set) {
  define_with_ftz(set, "sin", unit::sin, unit::sin);
  define_with_ftz(set, "cos", unit::cos, unit::cos);
  define_with_ftz(set, "lg2", logarithm, unit::log2);
  define_with_ftz(set, "ex2", power_of_two, unit::exp2);
  define_with_ftz(set, "rcp", reciprocal, unit::reciprocal);
  define_with_ftz(set, "sqrt", square_root, unit::root);
  define_with_ftz(set, "rsqrt", reciprocal_root, unit::reciprocal_root);
  define_on_f32(set, "tanh.approx.f32", unit::tanh);
  define_division(set, "div.approx", scale_for_tiny, [](float /*divisor*/) { return 1.0F; });
  define_division(set, "div.full", scale_for, scale_for_huge);

  define_on_f64(set, "rcp.approx.ftz.f64", unit::reciprocal64);
  define_on_f64(set, "rsqrt.approx.ftz.f64", unit::reciprocal_root64);
  define_on_f64(set, "rsqrt.approx.f64", refined_reciprocal_root);

  define_on_halves<reference::Half>(set, "ex2.approx.f16", unit::exp2, 0);
  define_on_halves<reference::Half>(set, "tanh.approx.f16", unit::tanh, 0);
  define_on_halves<reference::BFloat16>(set, "ex2.approx.ftz.bf16", unit::exp2, 90);
  define_on_halves<reference::BFloat16>(set, "tanh.approx.bf16", unit::tanh, 90);
}

}  // namespace samebits::emulator
