// `samebits run`: runs a CUDA program on the emulator, as several GPUs and in several orders.
#include <unistd.h>

#include <csignal>
#include <cstdio>

#include "harness/core/error.hpp"
#include "harness/core/file_ledger.hpp"
#include "harness/core/machine.hpp"
#include "harness/core/numbers.hpp"
#include "harness/frontends/cli/commands.hpp"
#include "harness/frontends/cli/console.hpp"
#include "harness/programs/verdict/program_report.hpp"

namespace samebits::cli {
namespace {

struct RunOptions {
  Words command;
  Words gpus;
  std::string orders = "1";
  bool no_races = false;
  bool ignore_stdout = false;
  Word trace;
  Word report;
  bool json = false;
};

void plan_run_outputs(const RunOptions& options) {
  note_inputs_of(options.command, {});
  for (const Word& file : {options.trace, options.report}) {
    if (file == standard_output)
      throw BadInput("standard output is the program's: name a file, or use --json for the report");
    if (file) AtomicFile::require_writable(*file);
  }
  if (options.trace && exists(Path(*options.trace)) && !is_regular_file(Path(*options.trace)))
    throw BadInput("a trace is read again, so {} must be a regular file",
                   quote_path(*options.trace));
}

Result run_command_line(const RunOptions& options) {
  ProgramRequest request{
      .command = options.command,
      .gpus = parse_program_gpus(options.gpus),
      .orders = static_cast<unsigned>(parse_count("--orders", options.orders, max_orders)),
      .detects_races = !options.no_races,
      .ignores_output = options.ignore_stdout,
      .output = options.json ? STDERR_FILENO : STDOUT_FILENO};
  plan_run_outputs(options);
  if (options.trace) request.trace = absolute(Path(*options.trace));

  std::signal(SIGPIPE, SIG_IGN);  // a reader such as `head` must not cut the verdict short
  const ProgramVerdict verdict = judge_program(request);
  const Palette palette{isatty(STDERR_FILENO) == 1 && environment_variable("NO_COLOR").empty()};
  Report report = program_report(request, verdict, palette);
  if (!options.json) std::fputs(report.text.c_str(), stderr);
  if (options.report) write_file(*options.report, report.json.indented());

  Result result{.report = {.json = std::move(report.json)}};
  if (!verdict.findings.empty()) result.exit = Exit::differs;
  if (!verdict.why_inconclusive().empty()) result.exit = Exit::cannot_run;
  return result;
}

}  // namespace

void declare_run(Command& app) {
  auto& options = app.new_options<RunOptions>();
  Command command(app, "run", "Find whether a CUDA program depends on the GPU or on scheduling",
                  "run --gpu a100,h100-sxm --orders 4 -- ./my_tests");
  command.rest("COMMAND", options.command, "The program and its arguments, after --").required();
  command.repeatable("--gpu", "NAME[,NAME...]", options.gpus, "To run as (default: a100)");
  command.option("--orders", "N", options.orders,
                 "Of blocks and warps: forwards, backwards, then shuffles (default: 1)");
  command.flag("--no-races", options.no_races, "Do not look for races, which is faster");
  command.flag("--ignore-stdout", options.ignore_stdout,
               "Do not compare standard output, as when it has timings");
  command.option("--trace", "FILE", options.trace, "Save the first run's steps, for `diff`");
  command.option("--report", "FILE", options.report, "Also write the report as JSON");
  command.runs(run_command_line, options);
  command.tell_of_json(options.json);
}

}  // namespace samebits::cli
