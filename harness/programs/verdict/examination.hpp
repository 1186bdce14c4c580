// Reruns two runs that differ, to learn what their traces cannot tell: whether the program differs
// by itself, which elements differ, whether the order or the poison is the cause, and whether a
// kernel that was not checked for races has one.
#pragma once

#include <cstdint>

#include "harness/programs/verdict/finding.hpp"
#include "harness/programs/verdict/runner.hpp"

namespace samebits {

/// Improves or replaces a finding about these runs. Returns how many reruns that took.
std::uint64_t examine(ProgramFinding& finding, FinishedRun& a, FinishedRun& b,
                      ProgramRunner& runner);

}  // namespace samebits
