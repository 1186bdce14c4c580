// Runs the case of a user's kernel, and plans the reruns that its declaration calls for.
#pragma once

#include <optional>
#include <string>

#include "harness/gate/check/verdict.hpp"

namespace samebits {

/// Why a GPU cannot run the case, or nothing if it can. The emulator can run them all.
std::optional<std::string> why_not_for(const DeviceInfo& device, const Case& test);

/// Launches the case's kernel once. Throws KernelFault, NotModelled, or BadInput if it does not
/// compile.
Outcome run_user_kernel(const Case& test, Device& device);

/// Checks the invariance of what run_user_kernel() gave, and adds to its observations.
std::optional<Failure> check_user_kernel(const Case& test, Device& device, const Outcome& first);

/// What the emulator gives, for a golden. Throws what run_user_kernel() throws, and KernelFault
/// too unless that is the kernel's only answer.
Outcome record_user_kernel(const Case& test);

}  // namespace samebits
