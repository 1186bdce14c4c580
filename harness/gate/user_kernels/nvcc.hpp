// Compiles a user's .cu file to PTX.
#pragma once

#include <string>
#include <vector>

#include "harness/core/files.hpp"

namespace samebits {

/// The PTX has line information, and is for compute capability 7.5 unless `flags` name another.
/// nvcc runs in `folder`. Throws BadInput with nvcc's messages, or CannotRun if there is no nvcc.
std::string compile_to_ptx(const Path& source, const std::vector<std::string>& flags,
                           const Path& folder);

}  // namespace samebits
