// A port that is a shared library.
#pragma once

#include <memory>

#include "harness/core/files.hpp"
#include "harness/gate/ports/port.hpp"

namespace samebits {

/// A shared library that follows include/samebits/plugin.h. A call that takes longer than
/// `timeout_seconds` has hung. Throws BadInput or CannotRun if the library does not load.
std::unique_ptr<Port> open_plugin(const Path& library, double timeout_seconds);

}  // namespace samebits
