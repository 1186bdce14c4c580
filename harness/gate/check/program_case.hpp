// Judges the case of a suite's program, as `samebits run` would, and then against its golden.
#pragma once

#include <span>
#include <string>

#include "harness/gate/check/implementation.hpp"
#include "harness/gate/check/verdict.hpp"
#include "harness/gate/golden/golden_set.hpp"

namespace samebits {

/// Throws BadInput if there is no such program, or CannotRun.
Verdict judge_program_case(const Case& test, const ImplementationInfo& implementation,
                           const GoldenSet& goldens);

/// The digests of the program's results, for a golden. Throws KernelFault if it has a finding,
/// NotModelled if it could not be judged, and what judge_program_case() throws.
Outcome record_program(const Case& test);

/// What ran in each program's case, and what was not checked.
std::string program_remarks(std::span<const Verdict> verdicts);
void add_program_remarks(Json& object, std::span<const Verdict> verdicts);

}  // namespace samebits
