// `samebits state`: shows, converts or compares saved generator states.
#include "harness/core/error.hpp"
#include "harness/core/text.hpp"
#include "harness/files/states/ranks.hpp"
#include "harness/files/states/state_report.hpp"
#include "harness/frontends/cli/commands.hpp"
#include "harness/frontends/cli/console.hpp"

namespace samebits::cli {
namespace {

struct StateOptions {
  Words files;
  std::string format;
  std::string output;
  Words against;
};

std::vector<RankStates> read_ranks(const Words& files) {
  std::vector<RankStates> ranks;
  for (const std::string& file : files) {
    ranks.push_back(find_states(file));
    if (std::ranges::none_of(ranks.back(), &FoundState::is_gpu))
      throw BadInput("{} holds only the CPU generator's state", quote_path(file));
  }
  return ranks;
}

Result state_show(const StateOptions& options) {
  std::vector<FoundState> states;
  for (const std::string& file : options.files)
    std::ranges::move(find_states(file), std::back_inserter(states));
  return {states_report(states)};
}

Result state_convert(const StateOptions& options) {
  const StateFormat format = parse_writable_state_format(options.format);
  const std::string& file = options.files.at(0);
  if (options.output != standard_output)
    return {states_report(convert_states(file, format, options.output))};

  SavedState saved = read_gpu_state(file);
  saved.format = format;
  const std::string bytes = encode_state(saved);
  if (format != StateFormat::paddle) require_no_terminal();
  print(bytes_of(bytes));
  return {};
}

Result state_compare(const StateOptions& options) {
  if (options.against.empty() && options.files.size() < 2)
    throw BadInput("give a file for each of at least two ranks, or --against");
  if (!options.against.empty() && options.against.size() != options.files.size())
    throw BadInput("--against has {} for {}", counted(options.against.size(), "file"),
                   counted(options.files.size(), "rank"));
  const std::vector<RankStates> ranks = read_ranks(options.files);
  RankFindings findings{.ranks = ranks.size(), .groups = group_by_seed(ranks)};
  if (!options.against.empty())
    findings.bad_resumptions = find_bad_resumptions(ranks, read_ranks(options.against));
  return {ranks_report(findings), findings.is_clean() ? Exit::done : Exit::differs};
}

}  // namespace

void declare_state(Command& app) {
  auto& options = app.new_options<StateOptions>();
  Command state(app, "state", "Show, convert or compare saved generator states",
                "state show rng_state.pth");
  Command show(state, "show", "Print the format, seed and offset", "state show state.bin");
  show.rest("FILE", options.files, "Checkpoints, raw or printed states, or Paddle's as JSON")
      .required();
  show.runs(state_show, options);

  Command convert(state, "convert", "Write a state in another format",
                  "state convert old.bin --to torch-16 -o new.bin");
  convert.repeatable("FILE", "", options.files, "The state or the checkpoint to read")
      .only_once()
      .required();
  convert.option("--to", "FORMAT", options.format, "torch-16, torch-816 or paddle").required();
  convert.option("-o,--output", "FILE", options.output, "Or - for standard output").required();
  convert.may_write_standard_output("-o");
  convert.runs(state_convert, options);

  Command compare(state, "compare", "Find ranks that share a stream, or that resumed wrongly",
                  "state compare resumed/rng_*.pth --against saved/rng_*.pth");
  compare.rest("FILE", options.files, "One for each rank").required();
  compare.rest("--against", options.against, "What the same ranks saved, in the same order");
  compare.runs(state_compare, options);
}

}  // namespace samebits::cli
