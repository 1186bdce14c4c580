// Puts the stand-in for CUDA's runtime and driver in place for a command.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "harness/core/files.hpp"
#include "harness/programs/settings.hpp"

namespace samebits {

inline constexpr std::string_view static_runtime_refusal =
    "it has CUDA's runtime linked in statically, which cannot be replaced. Link it with `nvcc "
    "-cudart shared`, for which NVCC_APPEND_FLAGS='-cudart shared' will do, or configure it with "
    "-DCMAKE_CUDA_RUNTIME_LIBRARY=Shared";

/// Unpacks the library into `folder`, which must last as long as the command runs. Returns the
/// variables to set, besides those of RunSettings. They keep what this process has in LD_PRELOAD
/// and LD_LIBRARY_PATH. Throws CannotRun if this build has no stand-in or the folder will not do.
Environment unpack_stand_in(const Path& folder);

/// Why this executable can never use the stand-in, and the way out. Nothing for any other file,
/// such as a script: what that starts is refused when it first calls CUDA.
std::optional<std::string> obstacle_to_stand_in(const Path& executable);

}  // namespace samebits
