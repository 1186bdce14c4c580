// What the runtime's and the driver's ways to load and launch code have in common.
#pragma once

#include <span>
#include <string>

#include "harness/frontends/cuda/device.hpp"

namespace samebits::stand_in {

/// The runtime's attributes have the same numbers and layout as the driver's.
void launch_with(Device& device, const void* kernel, LaunchConfig config, CUstream stream,
                 void* const* arguments, std::span<const CUlaunchAttribute> attributes);

/// Of the options for the driver's compiler, those that change bits, as ptxas spells them. It also
/// empties the logs, to which the stand-in writes nothing.
std::string obey_jit_options(std::span<const CUjit_option> options, void** values);

std::string image_in_memory(const void* image);
std::string image_in_file(const char* path);

}  // namespace samebits::stand_in
