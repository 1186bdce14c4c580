// `samebits replay`: predicts a whole seeded program.
#include <algorithm>

#include "harness/core/error.hpp"
#include "harness/core/output/terminal.hpp"
#include "harness/core/text.hpp"
#include "harness/explain/replay/replay.hpp"
#include "harness/explain/replay/replay_report.hpp"
#include "harness/files/states/found_states.hpp"
#include "harness/frontends/cli/commands.hpp"
#include "harness/frontends/cli/console.hpp"

namespace samebits::cli {
namespace {

struct ReplayOptions {
  std::string file;
  Words rules;
  Words gpus;
  Words caps;
  Word seed;
  Word offset;
  Word state_in;
  std::string backend = "simd";
  Word output;
  bool offsets_only = false;
  bool strict = false;
};

std::vector<Target> parse_targets(const ReplayOptions& options, const SeededProgram& program) {
  std::vector<Target> targets;
  const auto add_gpu = [&](const std::string& name) {
    targets.push_back({.gpu = &parse_gpu(name)});
  };
  const auto add_cap = [&](const std::string& cap) {
    targets.push_back({.cap = parse_integer("the cap", cap)});
  };
  std::ranges::for_each(comma_separated(options.gpus), add_gpu);
  for (const std::int64_t cap : parse_integer_lists("the cap", options.caps))
    targets.push_back({.cap = cap});
  if (targets.empty() && program.cap) add_cap(*program.cap);
  if (targets.empty() && program.gpu) add_gpu(*program.gpu);
  if (targets.empty()) targets.emplace_back();
  return targets;
}

State parse_start(const ReplayOptions& options, const SeededProgram& program) {
  if (options.state_in) return read_gpu_state(*options.state_in).state;
  return {parse_seed(options.seed.value_or(program.seed.value_or("0"))),
          parse_unsigned("the offset", options.offset.value_or(program.offset.value_or("0")))};
}

Result replay(const ReplayOptions& options) {
  const SeededProgram program = read_program(options.file);
  const std::vector<Target> targets = parse_targets(options, program);
  std::vector<const Rules*> rules;
  for (const std::string& name : comma_separated(
           options.rules.empty() ? Words{program.rules.value_or("torch")} : options.rules)) {
    rules.push_back(&rules_with_warning(name));
  }
  const std::size_t count = std::max(rules.size(), targets.size());
  if (count > 2) throw BadInput("replay compares at most two GPUs, and at most two rule sets");
  if (options.offsets_only && (count > 1 || options.output))
    throw BadInput("--offsets-only leaves no tensors to compare or to write");

  const std::unique_ptr<Backend> backend = open_backend(options.backend);
  const State start = parse_start(options, program);
  std::vector<Replay> runs;
  runs.reserve(count);
  for (std::size_t i = 0; i < count; ++i)
    runs.push_back(plan_replay(program, *rules[i % rules.size()], targets[i % targets.size()],
                               start, *backend));

  if (options.rules.empty() && !program.rules) warn_if_any(newer_release_warning(runs[0]));

  Result result;
  for (Replay& run : runs) {
    std::optional<Path> folder = options.output;
    if (folder && count > 1) {
      const bool is_repeat = &run != runs.data() && run.label() == runs[0].label();
      *folder /= file_name_part(run.label()) + (is_repeat ? "-2" : "");
    }
    ProgressBar progress("calls");
    if (!options.offsets_only) compute_replay(run, folder, progress.callback());
    if (options.strict && std::ranges::any_of(run.steps, &Step::reuses_words))
      result.exit = Exit::differs;
  }
  if (count == 1) {
    result.report = replay_report(runs[0]);
    return result;
  }
  const Parting parting = find_parting(runs[0], runs[1]);
  result.report = replay_report(runs[0], runs[1], parting);
  if (parting.call || parting.offsets_after) result.exit = Exit::differs;
  return result;
}

}  // namespace

void declare_replay(Command& app) {
  auto& options = app.new_options<ReplayOptions>();
  Command command(app, "replay", "Predict a whole seeded program, and find its hazards",
                  "replay program.json --seed 42 --gpu a100,h100-sxm");
  command.option("FILE", "", options.file, "A JSON list of calls").required();
  command.repeatable("--as", "RULES", options.rules,
                     "Default: torch, which is 2.14. Give two to compare them");
  command.repeatable("--gpu", "NAME", options.gpus, "Give two to compare them");
  command.repeatable("--cap", "N", options.caps, "In place of a GPU");
  command.option("--state-in", "FILE", options.state_in, "Start from a saved generator state")
      .excludes(command.option("--seed", "S", options.seed, "Default: 0"))
      .excludes(command.option("--offset", "O", options.offset, "In 32-bit words (default: 0)"));
  command.option("--backend", "B", options.backend, "simd (default), reference, emulator or cuda");
  command.option("-o,--output", "DIR", options.output, "Write each call's tensor here, as .npy");
  command.flag("--offsets-only", options.offsets_only, "Give offsets and hazards, but no digests");
  command.flag("--strict", options.strict, "Exit with 1 if two calls share a Philox word");
  command.runs(replay, options);
}

}  // namespace samebits::cli
