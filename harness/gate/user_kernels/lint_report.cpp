#include "harness/gate/user_kernels/lint_report.hpp"

#include "harness/core/format.hpp"
#include "harness/core/text.hpp"

namespace samebits {

Report lint_report(std::span<const LintFinding> findings, Palette palette) {
  std::string text;
  std::size_t notes = 0;
  Json list = Json::list();
  for (const auto& [rule, kernel, instruction, file, line, source] : findings) {
    if (rule->is_note) ++notes;
    const bool is_elsewhere = source.line != 0 && source.line != line;
    text += formatted("{}:{}: {}: [{}] {} in {}: {}\n", printable(file), line,
                      rule->is_note ? palette.caution("note") : palette.bad("error"), rule->name,
                      printable(instruction), printable(kernel), rule->problem);
    if (is_elsewhere) text += formatted("  from {}:{}\n", printable(source.file), source.line);
    text += formatted("  fix: {}\n", rule->fix);
    list.push(Json::object({{"rule", rule->name},
                            {"severity", rule->is_note ? "note" : "error"},
                            {"file", file},
                            {"line", line},
                            {"kernel", kernel},
                            {"instruction", instruction},
                            {"problem", rule->problem},
                            {"fix", rule->fix}}));
  }
  const std::size_t errors = findings.size() - notes;
  return {text + formatted("{}, {}\n", counted(errors, "error"), counted(notes, "note")),
          Json::object({{"errors", errors}, {"notes", notes}, {"findings", list}})};
}

}  // namespace samebits
