// Runs a straight stretch of instructions with few mispredicted calls.
#pragma once

#include <cstdint>

#include "harness/emulator/isa/warp.hpp"

namespace samebits::emulator {

/// Runs the instructions from `pc` up to `end`, none of which branches or has a guard. If one
/// throws, `pc` is left at it.
void run_straight(Warp& warp, const Instruction* code, std::uint32_t& pc, std::uint32_t end);

}  // namespace samebits::emulator
