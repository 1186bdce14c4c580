// The special-function unit of NVIDIA GPUs, bit for bit and for every argument.
// docs/internals/special-functions.md gives the evidence. A NaN result has all bits but the sign
// set. Except in tanh, a subnormal argument is a zero of its sign, and so is a subnormal result.
#pragma once

#include "reference/floats.hpp"

namespace samebits::reference::sfu {

/// MUFU.SIN and MUFU.COS, whose argument is in turns.
float sin_turns(float turns);
float cos_turns(float turns);

/// sin.approx and cos.approx, whose argument is in radians.
float sin(float radians);
float cos(float radians);

float log2(float x);             ///< lg2.approx.ftz.f32
float exp2(float x);             ///< ex2.approx.ftz.f32
float reciprocal(float x);       ///< rcp.approx.ftz.f32
float reciprocal_root(float x);  ///< rsqrt.approx.ftz.f32
float root(float x);             ///< sqrt.approx.ftz.f32
float tanh(float x);             ///< tanh.approx.f32

/// rcp.approx.ftz.f64 and rsqrt.approx.ftz.f64, which read and write only the high 32 bits.
double reciprocal64(double x);
double reciprocal_root64(double x);

/// The 16-bit forms round the f32 result toward zero. An f16 may be subnormal.
Half exp2(Half x);
Half tanh(Half x);
BFloat16 exp2(BFloat16 x);
BFloat16 tanh(BFloat16 x);

}  // namespace samebits::reference::sfu
