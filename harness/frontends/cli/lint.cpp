// `samebits lint`: finds what makes a kernel's bits depend on the compiler or the device.
#include <algorithm>

#include "harness/frontends/cli/commands.hpp"
#include "harness/gate/user_kernels/lint_report.hpp"

namespace samebits::cli {
namespace {

struct LintOptions {
  std::string file;
  Words flags;
};

Result lint(const LintOptions& options) {
  const KernelSource source(options.file, options.flags);
  const std::vector<LintFinding> findings = lint_file(source);
  const bool only_notes =
      std::ranges::all_of(findings, [](const LintFinding& found) { return found.rule->is_note; });
  return {lint_report(findings, emulator_support(source), Palette::for_standard_output()),
          only_notes ? Exit::done : Exit::differs};
}

}  // namespace

void declare_lint(Command& app) {
  auto& options = app.new_options<LintOptions>();
  Command command(app, "lint",
                  "Find what makes a kernel's bits depend on the compiler or the device",
                  "lint softmax.cu -- -Iinclude -arch=compute_80");
  command.option("FILE", "", options.file, "A .cu or a .ptx file").required();
  command.rest("FLAG", options.flags, "For nvcc, after --");
  command.runs(lint, options);
}

}  // namespace samebits::cli
