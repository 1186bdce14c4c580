// `samebits golden`: verifies, compares or rewrites a folder of goldens.
#include "harness/core/error.hpp"
#include "harness/core/output/terminal.hpp"
#include "harness/frontends/cli/commands.hpp"
#include "harness/frontends/cli/selection_options.hpp"
#include "harness/gate/update/golden_report.hpp"

namespace samebits::cli {
namespace {

struct GoldenOptions {
  Words filters;
  Words suites;
  Word golden;
  std::string reason;
  bool prune = false;
};

Path folder_of(const GoldenOptions& options) {
  if (options.golden) return *options.golden;
  if (!options.suites.empty())
    throw BadInput("--suite needs --golden DIR, for that suite's goldens");
  if (const std::optional<Path> folder = checkout_golden_folder()) return *folder;
  throw BadInput("this executable is outside its checkout: name the folder with --golden DIR");
}

GoldenCases golden_cases_of(const GoldenOptions& options) {
  return GoldenCases(load_suites(std::vector<Path>(options.suites.begin(), options.suites.end())));
}

/// A kernel that cannot be recorded decides the exit status, whatever became of the others.
Result result_of(Report report, const Review& review, Exit exit) {
  if (review.unrecordable.empty()) return {std::move(report), exit};
  return {std::move(report), review.is_a_kernel_at_fault() ? Exit::bad_input : Exit::cannot_run,
          review.why_unrecordable()};
}

Result golden_verify(const GoldenOptions& options) {
  const Path folder = folder_of(options);
  const Verification found = verify_goldens(golden_cases_of(options), folder, options.filters);
  return {verification_report(found), found.problems.empty() ? Exit::done : Exit::differs};
}

Result golden_diff(const GoldenOptions& options) {
  const Path folder = folder_of(options);
  ProgressBar progress("goldens");
  const Review found =
      diff_goldens(golden_cases_of(options), folder, options.filters, progress.callback());
  return result_of(review_report(found), found, found.changes.empty() ? Exit::done : Exit::differs);
}

Result golden_update(const GoldenOptions& options) {
  ProgressBar progress("goldens");
  const UpdateRequest request{.folder = folder_of(options),
                              .filters = options.filters,
                              .reason = options.reason,
                              .prune = options.prune,
                              .on_progress = progress.callback()};
  const Update update = update_goldens(golden_cases_of(options), request);
  return result_of(update_report(update), update.review, Exit::done);
}

}  // namespace

void declare_golden(Command& app) {
  auto& options = app.new_options<GoldenOptions>();
  Command golden(app, "golden", "Verify, compare or rewrite the goldens", "golden diff uniform");
  Command verify(golden, "verify",
                 "Check the files, the manifest and the suites against each other",
                 "golden verify");
  Command diff(golden, "diff", "Say what an update would change", "golden diff uniform");
  Command update(golden, "update", "Write the reference's answers",
                 "golden update --suite mine.json --golden goldens");
  for (Command* command : {&verify, &diff, &update}) {
    command->rest("FILTER", options.filters, filter_help);
    command->repeatable("--suite", "FILE", options.suites, suite_help);
    command->option("--golden", "DIR", options.golden, golden_help);
  }
  update.option("--reason", "TEXT", options.reason, "Why answers change; the manifest keeps it");
  update.flag("--prune", options.prune, "Also remove the goldens of suites that are not loaded");
  verify.runs(golden_verify, options);
  diff.runs(golden_diff, options);
  update.runs(golden_update, options);
}

}  // namespace samebits::cli
