// `samebits list`: shows the cases, ops, GPUs or rules.
#include "harness/core/text.hpp"
#include "harness/frontends/cli/commands.hpp"
#include "harness/frontends/cli/console.hpp"
#include "harness/frontends/cli/listings.hpp"
#include "harness/frontends/cli/selection_options.hpp"

namespace samebits::cli {
namespace {

struct ListOptions {
  std::string what = "cases";
  SelectionOptions selection;
};

Result list(const ListOptions& options) {
  const std::string what = lowercase(options.what);
  if (what == "cases") {
    const Selection selection = parse_selection(options.selection);
    return {list_cases(selected_cases(selection, all_cases(selection)))};
  }
  const Words names = comma_separated(options.selection.filters);
  if (what == "gpus") return {list_gpus(names)};
  if (what == "ops") return {list_ops(names)};
  if (what != "rules") unknown_word("list", options.what, {"cases", "ops", "gpus", "rules"});
  std::vector<const Rules*> chosen;
  for (const std::string& name : names) chosen.push_back(&rules_with_warning(name));
  return {list_rules(chosen)};
}

}  // namespace

void declare_list(Command& app) {
  auto& options = app.new_options<ListOptions>();
  Command command(app, "list", "Show the cases, ops, GPUs or rules, or compare some GPUs or rules",
                  "list gpus a100 h100-sxm l40s");
  command.option("WHAT", "", options.what, "cases (default), ops, gpus or rules");
  declare_selection(command, options.selection);
  command.runs(list, options);
}

}  // namespace samebits::cli
