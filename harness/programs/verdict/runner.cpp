#include "harness/programs/verdict/runner.hpp"

#include <algorithm>
#include <utility>

#include "harness/core/error.hpp"
#include "harness/core/sha256.hpp"
#include "harness/core/text.hpp"
#include "harness/programs/shared_trace.hpp"
#include "harness/programs/stand_in.hpp"
#include "harness/programs/step_kinds.hpp"

namespace samebits {
namespace {

void end_trace(const SharedTrace& trace, const CommandEnding& ending, bool ignores_output) {
  TraceStep output{.kind = std::string(step_kind::output),
                   .name = "standard output",
                   .is_result = !ignores_output,
                   .outputs = {{.bytes = ending.output_bytes, .digest = ending.output_digest}}};
  trace.add(output);
  const std::string status = ending.status.empty() ? "exited with 0" : ending.status;
  TraceStep exit{.kind = std::string(step_kind::exit),
                 .name = "exit status",
                 .is_result = true,
                 .outputs = {{.bytes = status.size(), .digest = sha256(bytes_of(status))}},
                 .facts = {{"status", status}}};
  trace.add(exit);
  trace.end();
}

}  // namespace

std::vector<const Gpu*> parse_program_gpus(const std::vector<std::string>& lists) {
  if (lists.empty()) return {&parse_gpu("a100")};
  std::vector<const Gpu*> gpus;
  for (const std::string& name : comma_separated(lists)) {
    const Gpu& gpu = parse_gpu(name);
    if (gpu.vendor != Vendor::nvidia || gpu.capability.empty())
      throw BadInput("{} is not an NVIDIA GPU, so it does not run PTX", gpu.name);
    if (std::ranges::count(gpus, &gpu) == 0) gpus.push_back(&gpu);
  }
  if (gpus.empty()) throw BadInput("the list of GPUs is empty");
  return gpus;
}

ProgramRunner::ProgramRunner(const ProgramRequest& request)
    : request_(request),
      executable_(find_executable(request.command.at(0), request.folder)),
      stand_in_(unpack_stand_in(home_.path())),
      input_(home_ / "input") {}

std::shared_ptr<FinishedRun> ProgramRunner::run(RunSettings settings) {
  const bool is_first = std::exchange(is_first_, false);
  auto finished = std::make_shared<FinishedRun>();
  settings.folder = finished->folder.path();
  settings.trace = is_first && request_.trace ? *request_.trace : settings.folder / "trace";
  const SharedTrace trace(settings.folder, settings.trace);
  trace.begin({{"command", join(request_.command, " ", shell_word)},
               {"gpu", std::string(settings.gpu->name)},
               {"order", std::to_string(static_cast<unsigned>(settings.schedule))},
               {"races", settings.detects_races ? "true" : "false"},
               {"hardware", "false"}});

  CommandRun command{.executable = executable_,
                     .words = request_.command,
                     .folder = request_.folder,
                     .environment = settings.to_environment(),
                     .output = finished->output()};
  command.environment.insert(stand_in_.begin(), stand_in_.end());
  command.inherits_input = request_.output && request_.gpus.size() * request_.orders == 1;
  if (request_.output && !command.inherits_input) command.input = &input_;
  finished->was_heard = is_first && request_.output;
  if (finished->was_heard) {
    command.echo = request_.output;
  } else {
    command.errors = finished->errors();
  }
  const CommandEnding ending = run_to_end(command);
  end_trace(trace, ending, request_.ignores_output);

  try {
    finished->recorded = std::make_unique<RecordedRun>(settings.trace);
  } catch (const BadInput& error) {
    throw CannotRun("something spoiled the run's trace: {}", error.what());
  }
  finished->failure = ending.status;
  finished->settings = std::move(settings);
  return finished;
}

}  // namespace samebits
