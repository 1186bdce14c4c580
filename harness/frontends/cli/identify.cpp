// `samebits identify`: finds the GPUs that fit a tensor or a few printed values.
#include "harness/compute/ops/planning.hpp"
#include "harness/core/error.hpp"
#include "harness/explain/diagnose/identification.hpp"
#include "harness/explain/diagnose/identify_report.hpp"
#include "harness/frontends/cli/belief_options.hpp"
#include "harness/frontends/cli/commands.hpp"

namespace samebits::cli {
namespace {

struct IdentifyOptions {
  BeliefOptions belief;
  Words assignments;
  Word input;
  PastedValues pasted;
};

Identification find_gpus(const IdentifyOptions& options, Belief belief) {
  const PastedValues& pasted = options.pasted;
  const bool has_values = pasted.head || pasted.tail || pasted.values;
  if (options.input ? has_values : !(has_values && belief.names_shape))
    throw BadInput("give either --input, or --shape with --head, --tail or --values");
  const bool searches_offsets = options.belief.max_offset.has_value();
  belief.names_dtype = options.belief.dtype.has_value();
  if (options.input) {
    const Evidence evidence = file_evidence(belief, *options.input);
    return samebits::identify(belief, evidence, searches_offsets);
  }
  if (!belief.names_dtype) belief.call.dtype = dtype_shown(pasted, *belief.call.op);
  return samebits::identify(belief, pasted, searches_offsets);
}

Result identify(const IdentifyOptions& options) {
  const Belief belief = parse_belief(options.belief, options.assignments);
  check_state(belief.state, *belief.rules);
  if (options.belief.max_offset && belief.state.offset != 0)
    throw BadInput("give either --offset, or --max-offset to search for it");
  const Identification found = find_gpus(options, belief);
  return {identify_report(found), found.fits.empty() ? Exit::differs : Exit::done};
}

}  // namespace

void declare_identify(Command& app) {
  auto& options = app.new_options<IdentifyOptions>();
  Command command(app, "identify", "Find the GPUs that fit a tensor or a few printed values",
                  "identify randn --seed 1 --shape 9483264 --tail=-0.6970,-0.7780,0.3267");
  command.option("OP", "", options.belief.op, "`samebits list ops` shows them").required();
  command.rest("PARAMETER", options.assignments, "KEY=VALUE, such as low=-1");
  declare_belief(command, options.belief).required();
  command.option("--max-offset", "O", options.belief.max_offset,
                 "Search the offsets up to this one");
  command.option("--dtype", "T", options.belief.dtype,
                 "Default: that of the file or printout, or the op's usual one");
  command.option("--shape", "DIMS", options.belief.shape, "Of the whole tensor");
  command.option("--input", "FILE", options.input, "The whole tensor, as FILE or FILE:KEY");
  command.option("--head", "VALUES", options.pasted.head, "Its first values");
  command.option("--tail", "VALUES", options.pasted.tail, "Its last values");
  const Option values = command.option("--values", "TEXT", options.pasted.values,
                                       "A pasted tensor([...]), or the values at --indices");
  command
      .option("--indices", "LIST", options.pasted.indices, "Where --values are: flat and row-major")
      .needs(values)
      .excludes(command
                    .option("--rows", "FROM:TO", options.pasted.rows,
                            "--values is a printout of x[FROM:TO]")
                    .needs(values));
  command.runs(identify, options);
}

}  // namespace samebits::cli
