#pragma once

#include "harness/emulator/ptx/ptx.hpp"

namespace samebits::emulator {

/// nvcc gives every value a register of its own, and a warp's worth of those overflows the
/// first-level cache. Here the values that live between two labels take turns in a few. A register
/// that might be read before it is written keeps its own, and so its poison.
Entry with_shared_temporaries(Entry kernel);

}  // namespace samebits::emulator
