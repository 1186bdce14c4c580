// The approximate instructions of NVIDIA GPUs, bit for bit. docs/internals/special-functions.md
// gives the evidence. Each function is exact on the inputs that its `models_` predicate accepts,
// and must not be given others.
#pragma once

namespace samebits::reference::sfu {

/// MUFU.SIN, whose argument is in turns.
float sin_turns(float turns);

/// sin.approx and cos.approx, whose argument is in radians.
bool models_angle(float radians);
float sin(float radians);
float cos(float radians);

/// lg2.approx
bool models_log2(float x);
float log2(float x);

/// ex2.approx
bool models_exp2(float x);
float exp2(float x);

/// rcp.approx.f32
bool models_reciprocal(float x);
float reciprocal(float x);

/// rcp.approx.ftz.f64 (MUFU.RCP64H): reads and writes only the high 32 bits.
bool models_reciprocal64(double x);
double reciprocal64(double x);

}  // namespace samebits::reference::sfu
