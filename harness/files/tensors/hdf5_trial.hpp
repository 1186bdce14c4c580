// The HDF5 library trusts its input, so one damaged byte can crash it or make it loop. A file is
// therefore read in a child process first.
#pragma once

#include <functional>

namespace samebits {

/// Tells the watchdog that reading goes on.
using Heartbeat = std::function<void()>;

/// Runs `read` in a child, and throws BadInput if that crashes or hangs. BadInput from `read` is
/// dropped, since the caller meets it again. The caller must not hold the library's lock. Nothing
/// is run if the process has other threads, because a fork is then unsafe.
void try_in_child(const std::function<void(const Heartbeat&)>& read);

}  // namespace samebits
