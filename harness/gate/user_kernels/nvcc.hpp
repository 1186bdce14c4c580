// Compiles a user's .cu file to PTX.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "harness/core/files.hpp"

namespace samebits {

/// What nvcc is asked for, besides the user's flags.
struct Compilation {
  unsigned architecture = 0;  ///< a compute capability such as 80; 0 for the oldest that nvcc has

  /// A kernel's name in C++, such as "sum<half>". nvcc instantiates it if the file does not.
  std::string wanted_kernel;

  auto operator<=>(const Compilation&) const = default;
};

/// The PTX has line information. An architecture in `flags` wins over that of `compilation`. nvcc
/// runs in `folder`. Throws BadInput with nvcc's messages, or CannotRun if there is no nvcc.
std::string compile_to_ptx(const Path& source, const std::vector<std::string>& flags,
                           const Path& folder, const Compilation& compilation = {});

/// The entry that Compilation::wanted_kernel turned out to be, in the PTX that was made with it.
std::string wanted_entry(std::string_view ptx);

}  // namespace samebits
