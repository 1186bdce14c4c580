// Runs the blocks of a launch on one core, in the order that its schedule asks for.
//
// Few blocks are under way at once. When all of those wait for memory, the lowest blocks that have
// not started join them, since a GPU starts blocks in that order.
#pragma once

#include <cstdint>

#include "harness/emulator/exec/block_runner.hpp"

namespace samebits::emulator {

/// How many such blocks the largest GPU could have under way at once.
std::uint64_t max_resident_blocks(Extent block);

/// Runs the block's warps in turn, until it has finished, is stalled or has paused.
void run_warps_in_order(BlockRunner& runner, bool backwards);

/// Throws KernelFault.
void run_on_one_core(const LaunchState& launch);

}  // namespace samebits::emulator
