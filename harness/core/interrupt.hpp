// Ctrl-C, SIGTERM and SIGHUP ask for an orderly stop, so that reports get written and temporary
// files removed. A second Ctrl-C or SIGTERM ends the process at once.
#pragma once

namespace samebits {

void catch_interrupts();
bool interrupted();

/// Throws CannotRun.
void throw_if_interrupted();

}  // namespace samebits
