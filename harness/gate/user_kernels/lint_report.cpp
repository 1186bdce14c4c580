#include "harness/gate/user_kernels/lint_report.hpp"

#include "harness/core/format.hpp"
#include "harness/core/text.hpp"

namespace samebits {
namespace {

Json support_json(const KernelSupport& kernel) {
  const auto gap_json = [](const KernelSupport::Gap& gap) {
    return Json::object({{"instruction", gap.instruction},
                         {"problem", gap.problem},
                         {"file", gap.file},
                         {"line", gap.line},
                         {"statements", gap.statements}});
  };
  return Json::object({{"entry", kernel.entry},
                       {"kernel", emulator::readable_name(kernel.entry)},
                       {"unsupported", Json::list(kernel.unsupported, gap_json)}});
}

std::string support_text(std::span<const KernelSupport> kernels, Palette palette) {
  std::string text;
  std::size_t lacking = 0;
  for (const auto& [entry, unsupported] : kernels) {
    if (!unsupported.empty()) ++lacking;
    for (const auto& [instruction, problem, file, line, statements] : unsupported) {
      text += formatted("{}:{}: {}: ", printable(file), line, palette.caution("unsupported"));
      if (!instruction.empty()) {
        text += formatted("{} in {}{}: ", printable(instruction),
                          printable(emulator::readable_name(entry)),
                          statements > 1 ? formatted(", {} times", grouped(statements)) : "");
      }
      text += problem + '\n';
    }
  }
  if (lacking == 0) return "";
  return text + formatted("the emulator can run all the code of {} of {}\n",
                          grouped(kernels.size() - lacking), counted(kernels.size(), "kernel"));
}

}  // namespace

Report lint_report(std::span<const LintFinding> findings, std::span<const KernelSupport> kernels,
                   Palette palette) {
  std::string text;
  std::size_t notes = 0;
  Json list = Json::list();
  for (const auto& [rule, kernel, instruction, file, line, source, problem, product_line] :
       findings) {
    if (rule->is_note) ++notes;
    const bool is_elsewhere = source.line != 0 && source.line != line;
    text += formatted("{}:{}: {}: [{}] {} in {}: {}\n", printable(file), line,
                      rule->is_note ? palette.caution("note") : palette.bad("error"), rule->name,
                      printable(instruction), printable(kernel), problem);
    if (is_elsewhere) text += formatted("  from {}:{}\n", printable(source.file), source.line);
    text += formatted("  fix: {}\n", rule->fix);
    list.push(Json::object({{"rule", rule->name},
                            {"severity", rule->is_note ? "note" : "error"},
                            {"file", file},
                            {"line", line},
                            {"kernel", kernel},
                            {"instruction", instruction},
                            {"problem", problem},
                            {"product_line", product_line},
                            {"fix", rule->fix}}));
  }
  const std::size_t errors = findings.size() - notes;
  text += support_text(kernels, palette);
  return {text + formatted("{}, {}\n", counted(errors, "error"), counted(notes, "note")),
          Json::object({{"errors", errors},
                        {"notes", notes},
                        {"findings", list},
                        {"kernels", Json::list(kernels, support_json)}})};
}

}  // namespace samebits
