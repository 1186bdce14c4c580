#pragma once

#include <span>

#include "harness/custom/lint.hpp"
#include "harness/report/report.hpp"
#include "harness/report/terminal.hpp"

namespace samebits {

/// In the form of a compiler's messages, which editors can follow.
Report lint_report(std::span<const LintFinding> findings, Palette palette = {});

}  // namespace samebits
