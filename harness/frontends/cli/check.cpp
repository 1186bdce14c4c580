// check, and the commands that show or export the same cases.
#include <optional>

#include "harness/compute/ops/planning.hpp"
#include "harness/core/error.hpp"
#include "harness/core/quantities.hpp"
#include "harness/core/text.hpp"
#include "harness/frontends/cli/commands.hpp"
#include "harness/frontends/cli/console.hpp"
#include "harness/frontends/cli/listings.hpp"
#include "harness/gate/check/gate.hpp"
#include "harness/gate/check/gate_report.hpp"
#include "harness/gate/ports/exported.hpp"
#include "harness/gate/ports/plugin.hpp"

namespace samebits::cli {
namespace {

Selection parse_selection(const SelectionOptions& options) {
  Selection selection{.suites = {options.suites.begin(), options.suites.end()},
                      .golden_folder = options.golden,
                      .tier = parse_tier(options.tier),
                      .filters = options.filters,
                      .shard = parse_shard(options.shard)};
  for (const std::string& cap : comma_separated(options.caps)) {
    check_cap(selection.caps.emplace_back(parse_integer("a cap", cap)));
  }
  return selection;
}

std::unique_ptr<Backend> choose_backend(const CheckOptions& options) {
  if (!options.require_gpu) {
    return options.backend ? open_backend(*options.backend) : open_best_kernel_backend();
  }
  std::unique_ptr<Backend> backend = open_backend(options.backend.value_or("cuda"));
  if (!backend->is_hardware()) {
    throw CannotRun("--require-gpu was given, but the backend is {}", backend->description());
  }
  return backend;
}

std::unique_ptr<Port> choose_port(const CheckOptions& options) {
  if (options.results) return open_results(*options.results);
  if (!options.plugin) return nullptr;
  return open_plugin(*options.plugin, parse_duration("--timeout", options.timeout));
}

}  // namespace

Result check(const CheckOptions& options) {
  GateOptions gate_options{.repeats = parse_unsigned("--repeat", options.repeat),
                           .fail_fast = options.fail_fast,
                           .exact = options.exact};
  if (gate_options.repeats == 0) throw BadInput("--repeat must be at least 1");
  Selection selection = parse_selection(options.selection);
  selection.exported = options.results;
  Gate gate(std::move(selection));
  const std::unique_ptr<Port> port = choose_port(options);
  const std::unique_ptr<Backend> backend = port ? nullptr : choose_backend(options);
  const Candidate candidate = port ? Candidate(*port) : Candidate(*backend);
  if (options.waivers) gate_options.waivers = read_waivers(*options.waivers, candidate);
  if (options.junit) AtomicFile::require_writable(*options.junit);

  ProgressBar progress("cases");
  gate_options.on_progress = progress.callback();
  gate.run(candidate, gate_options);

  const GateRun run{
      .gate = gate, .candidate = candidate, .program = options.program, .exact = options.exact};
  if (options.junit) write_file(*options.junit, junit_xml(gate_junit(run)));
  Result result{.report = gate_report(run, Palette::for_standard_output())};
  if (gate.count(Status::failed) > 0) {
    result.exit = Exit::differs;
  } else if (!gate.passed()) {
    result.exit = Exit::cannot_run;
    result.error = gate.why_inconclusive();
  }
  return result;
}

Result cases_export(const ExportOptions& options) {
  const Selection selection = parse_selection(options.selection);
  return {
      export_report(export_cases(selected_cases(selection, all_cases(selection)), options.folder))};
}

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

}  // namespace samebits::cli
