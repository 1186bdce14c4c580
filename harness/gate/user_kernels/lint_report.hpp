// What `samebits lint` prints.
#pragma once

#include <span>

#include "harness/core/output/report.hpp"
#include "harness/core/output/terminal.hpp"
#include "harness/gate/user_kernels/lint.hpp"

namespace samebits {

/// The text has the form of a compiler's messages, which editors can follow.
Report lint_report(std::span<const LintFinding> findings, std::span<const KernelSupport> kernels,
                   Palette palette = {});

}  // namespace samebits
