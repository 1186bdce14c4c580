// Runs the chosen command, prints its report, and turns each kind of error into an exit status.
#include <csignal>
#include <filesystem>
#include <new>

#include "harness/core/error.hpp"
#include "harness/core/file_ledger.hpp"
#include "harness/core/files.hpp"
#include "harness/core/interrupt.hpp"
#include "harness/core/numbers.hpp"
#include "harness/core/parallel.hpp"
#include "harness/frontends/cli/command_line.hpp"
#include "harness/frontends/cli/console.hpp"

namespace samebits::cli {
namespace {

constexpr std::uint64_t max_threads = 1024;

Exit run(std::span<const char* const> arguments) {
  const Invocation invocation = parse_command_line(arguments);
  if (invocation.threads) {
    set_thread_count(
        static_cast<unsigned>(parse_count("--threads", *invocation.threads, max_threads)));
  }
  // Standard input and output may be redirected to a file that a flag names too.
  const FileLedger ledger;
  FileLedger::note_output("/dev/stdout");
  FileLedger::note_input("/dev/stdin");
  FileLedger::note_input("/proc/self/exe");
  const Result result = invocation.run();
  print(bytes_of(invocation.json ? result.report.json.indented() : result.report.text));
  if (!result.error.empty()) complain(result.error);
  return result.exit;
}

Exit run_reporting_errors(std::span<const char* const> arguments) {
  try {
    return run(arguments);
  } catch (const BadInput& error) {
    complain(error.what());
    return Exit::bad_input;
  } catch (const std::filesystem::filesystem_error& error) {
    complain(formatted("cannot use {}: {}", quote_path(error.path1()), error.code().message()));
    return Exit::bad_input;
  } catch (const std::bad_alloc&) {
    complain("out of memory");
  } catch (const std::exception& error) {
    complain(error.what());
  }
  return Exit::cannot_run;
}

}  // namespace
}  // namespace samebits::cli

int main(int count, char** arguments) {
  samebits::catch_interrupts();
  std::signal(SIGXFSZ, SIG_IGN);  // a limit on file size should fail a write, as a full disk does
  return static_cast<int>(
      samebits::cli::run_reporting_errors({arguments, static_cast<std::size_t>(count)}));
}
