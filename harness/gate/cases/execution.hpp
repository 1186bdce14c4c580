// Runs a case on one of our backends.
#pragma once

#include "harness/compute/backends/backend.hpp"
#include "harness/gate/cases/case.hpp"
#include "harness/gate/compare/mismatch.hpp"

namespace samebits {

/// Whether the backend has a kernel for every call of the case.
bool covers(const Backend& backend, const Case& test);

/// Draws the earlier calls, and then the slice of the case's own call. Throws BadInput if a call is
/// refused. For a case with a saved state, the outcome is that of the restored generator, and
/// KernelFault is thrown if the original generator went on to draw something else.
Outcome run_case(const Case& test, const Backend& backend);

/// Notes which block, thread and Philox counter drew each listed element. `start` is the
/// generator's state before the case's own call.
void add_origins(Mismatch& mismatch, const Case& test, State start);

}  // namespace samebits
