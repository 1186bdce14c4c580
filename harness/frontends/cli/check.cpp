// `samebits check`: runs the gate.
#include "harness/core/error.hpp"
#include "harness/core/quantities.hpp"
#include "harness/frontends/cli/commands.hpp"
#include "harness/frontends/cli/selection_options.hpp"
#include "harness/gate/check/gate.hpp"
#include "harness/gate/check/gate_report.hpp"
#include "harness/gate/ports/exported.hpp"
#include "harness/gate/ports/plugin.hpp"

namespace samebits::cli {
namespace {

struct CheckOptions {
  SelectionOptions selection;
  Word backend;
  Word plugin;
  Word results;
  std::string timeout = "60s";
  Word junit;
  Word dump;
  Word waivers;
  std::string repeat = "1";
  bool require_gpu = false;
  bool fail_fast = false;
  bool exact = false;
  std::string program;
};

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
  const auto implementation = port ? implementation_of(*port) : implementation_of(*backend);
  if (options.waivers)
    gate_options.waivers = read_waivers(*options.waivers, implementation->info());
  if (options.junit) AtomicFile::require_writable(*options.junit);
  const std::unique_ptr<Dump> dump = options.dump ? std::make_unique<Dump>(*options.dump) : nullptr;
  if (dump) gate_options.on_outcome = std::bind_front(&Dump::write, dump.get());

  ProgressBar progress("cases");
  gate_options.on_progress = progress.callback();
  gate.run(*implementation, gate_options);

  const GateRun run{.gate = gate,
                    .implementation = implementation->info(),
                    .program = options.program,
                    .exact = options.exact,
                    .dump = dump.get()};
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

}  // namespace

void declare_check(Command& app) {
  auto& options = app.new_options<CheckOptions>();
  options.program = app.program();
  Command command(app, "check", "Hold the kernels and the reference to the goldens",
                  "check normal/bf16 --tier full --junit report.xml");
  declare_selection(command, options.selection);
  command.option("--backend", "B", options.backend,
                 "cuda, emulator, simd or reference (default: cuda if there is a GPU)");
  command.flag("--require-gpu", options.require_gpu,
               "Exit with 3 unless a real GPU runs the kernels");
  const Option plugin =
      command.option("--plugin", "FILE", options.plugin, "Check this shared library instead");
  command.option("--timeout", "TIME", options.timeout, "For each call of a plug-in (default: 60s)")
      .needs(plugin);
  command.option("--results", "DIR", options.results,
                 "Check the files that came back for `cases export DIR` instead");
  command.excludes("--plugin", {"--backend", "--require-gpu", "--results"});
  command.excludes("--results", {"--backend", "--require-gpu", "--suite", "--golden", "--caps"});
  command.flag("--exact", options.exact, "Fail a case that needs a leniency, such as any-nan");
  command.option("--repeat", "N", options.repeat, "Run each case N times");
  command.flag("--fail-fast", options.fail_fast, "Stop at the first failure");
  command.option("--waivers", "FILE", options.waivers, "Known failures, each with its reason");
  command.option("--junit", "FILE", options.junit, "Also write a JUnit XML report");
  command.option("--dump", "DIR", options.dump, "Write each case's whole output as DIR/CASE.npy");
  command.runs(check, options);
}

}  // namespace samebits::cli
