// Lets short-lived values share registers.
#pragma once

#include "harness/emulator/ptx/syntax.hpp"

namespace samebits::emulator {

/// nvcc gives every value a register of its own, and a warp's worth of those overflows the
/// first-level cache. Here the values that live between two labels take turns in a few
/// registers. A register that might be read before it is written is not shared, so it stays
/// poisoned.
Function with_shared_temporaries(Function kernel);

}  // namespace samebits::emulator
