#include "harness/core/error.hpp"
#include "harness/core/output/terminal.hpp"
#include "harness/frontends/cli/commands.hpp"
#include "harness/gate/update/golden_report.hpp"

namespace samebits::cli {
namespace {

Path folder_of(const GoldenOptions& options) {
  if (options.golden) return *options.golden;
  if (!options.suites.empty())
    throw BadInput("--suite needs --golden DIR, for that suite's goldens");
  if (const std::optional<Path> folder = checkout_golden_folder()) return *folder;
  throw BadInput("this executable is outside its checkout: name the folder with --golden DIR");
}

Questions questions_of(const GoldenOptions& options) {
  return Questions(load_suites(std::vector<Path>(options.suites.begin(), options.suites.end())));
}

}  // namespace

Result golden_verify(const GoldenOptions& options) {
  const Path folder = folder_of(options);
  const Verification found = verify_goldens(questions_of(options), folder, options.filters);
  return {verification_report(found), found.problems.empty() ? Exit::done : Exit::differs};
}

Result golden_diff(const GoldenOptions& options) {
  const Path folder = folder_of(options);
  ProgressBar progress("goldens");
  const Review found =
      diff_goldens(questions_of(options), folder, options.filters, progress.callback());
  return {review_report(found), found.changes.empty() ? Exit::done : Exit::differs};
}

Result golden_update(const GoldenOptions& options) {
  ProgressBar progress("goldens");
  const UpdateRequest request{.folder = folder_of(options),
                              .filters = options.filters,
                              .reason = options.reason,
                              .prune = options.prune,
                              .on_progress = progress.callback()};
  return {update_report(update_goldens(questions_of(options), request))};
}

}  // namespace samebits::cli
