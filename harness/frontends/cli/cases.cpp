// `samebits cases export`: writes the cases as files, for another machine to answer.
#include "harness/frontends/cli/commands.hpp"
#include "harness/frontends/cli/listings.hpp"
#include "harness/frontends/cli/selection_options.hpp"

namespace samebits::cli {
namespace {

struct ExportOptions {
  std::string folder;
  SelectionOptions selection;
};

Result cases_export(const ExportOptions& options) {
  const Selection selection = parse_selection(options.selection);
  return {
      export_report(export_cases(selected_cases(selection, all_cases(selection)), options.folder))};
}

}  // namespace

void declare_cases(Command& app) {
  auto& options = app.new_options<ExportOptions>();
  Command cases(app, "cases", "Take the cases to another machine", "cases export board");
  Command command(cases, "export", "Write calls and inputs as JSON and .npy",
                  "cases export board uniform/f32 max");
  command.option("DIR", "", options.folder, "`check --results DIR` judges what comes back")
      .required();
  declare_selection(command, options.selection);
  command.runs(cases_export, options);
}

}  // namespace samebits::cli
