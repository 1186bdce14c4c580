// Runs a user's kernel, and checks that it has one answer: the same bits in every order of blocks
// and warps, at every cap, and for a row alone as in its batch.
#pragma once

#include <optional>
#include <string>

#include "harness/gate/check/verdict.hpp"

namespace samebits {

/// Launches the case's kernel once. Throws KernelFault, or BadInput if it does not compile.
Outcome run_user_kernel(const Case& test, Device& device);

/// Reruns the kernel, and returns the first way in which it departs from the outcome `first`.
std::optional<Failure> check_invariance(const Case& test, Device& device, const Outcome& first);

/// Where a GPU may fuse a multiply and an add of the kernel, as in "sum.cu:12".
std::optional<std::string> fusable_place(const Case& test);

/// What the emulator gives, for a golden. Throws BadInput unless that is the kernel's only answer.
Outcome record_user_kernel(const Case& test);

}  // namespace samebits
