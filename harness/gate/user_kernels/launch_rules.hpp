// Rules for launching a user's kernel, which suites and the Python package share.
#pragma once

#include <cstdint>

#include "harness/core/launch.hpp"
#include "harness/gate/user_kernels/source.hpp"

namespace samebits {

/// Whether a check looks for races in this run. Only flags and locks make the order of accesses
/// depend on luck, so a kernel that may have those is also searched in the first shuffle.
bool is_searched_for_races(const CompiledKernel& kernel, Schedule schedule);

/// Throws KernelFault if the launch is cooperative, and has more blocks than such a GPU has threads
/// for. Registers and shared memory may leave room for fewer.
void require_room_for_grid(const CompiledKernel& kernel, const LaunchConfig& config,
                           std::uint64_t multiprocessors, std::uint64_t cap);

}  // namespace samebits
