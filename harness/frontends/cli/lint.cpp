#include <algorithm>

#include "harness/frontends/cli/commands.hpp"
#include "harness/gate/user_kernels/lint_report.hpp"

namespace samebits::cli {

Result lint(const LintOptions& options) {
  const std::vector<LintFinding> findings = lint_file(KernelSource(options.file, options.flags));
  const bool only_notes =
      std::ranges::all_of(findings, [](const LintFinding& found) { return found.rule->is_note; });
  return {lint_report(findings, Palette::for_standard_output()),
          only_notes ? Exit::done : Exit::differs};
}

}  // namespace samebits::cli
