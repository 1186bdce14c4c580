// The report of `samebits run`: the findings, what ran, and what was not checked.
#pragma once

#include <string>
#include <vector>

#include "harness/core/output/report.hpp"
#include "harness/core/output/terminal.hpp"
#include "harness/programs/verdict/program_verdict.hpp"

namespace samebits {

/// Such as "sm_80 code on 108 SMs".
std::string code_and_size(const ProgramVerdict::GpuRuns& runs);

/// What a pass leaves open.
std::vector<std::string> left_unchecked(const ProgramRequest& request,
                                        const ProgramVerdict& verdict);

Report program_report(const ProgramRequest& request, const ProgramVerdict& verdict,
                      Palette palette);

}  // namespace samebits
