// Tells which CUDA processes of a run did not end normally. Only a process's parent learns how it
// ended, and a script may ignore that, so each keeps a file in the run's folder until it exits.
#pragma once

#include <sys/types.h>

#include <map>
#include <string>

#include "harness/core/files.hpp"

namespace samebits {

/// The names of some processes, by their ids.
using ProcessNames = std::map<pid_t, std::string>;

void mark_until_exit(const Path& folder);

/// Those that are still running, were killed, or skipped their exit handlers.
ProcessNames marked_processes(const Path& folder);

}  // namespace samebits
