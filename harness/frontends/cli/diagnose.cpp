#include <algorithm>

#include "harness/compute/ops/planning.hpp"
#include "harness/compute/ops/registry.hpp"
#include "harness/core/error.hpp"
#include "harness/core/text.hpp"
#include "harness/explain/diagnose/diff_report.hpp"
#include "harness/explain/diagnose/identification.hpp"
#include "harness/explain/diagnose/identify_report.hpp"
#include "harness/explain/diagnose/shards.hpp"
#include "harness/frontends/cli/commands.hpp"
#include "harness/frontends/cli/console.hpp"

namespace samebits::cli {
namespace {

std::optional<DType> named_dtype(const BeliefOptions& options) {
  return options.dtype ? std::optional(parse_dtype(*options.dtype)) : std::nullopt;
}

Belief parse_belief(const BeliefOptions& options, const Words& assignments) {
  const Op& op = parse_op(options.op.value_or(""));
  Belief belief{.call = {.op = &op,
                         .dtype = named_dtype(options).value_or(DType::f32),
                         .shape = parse_shape(options.shape.value_or(""))},
                .rules = &rules_with_warning(options.rules),
                .state = {parse_seed(options.seed.value_or("0")),
                          parse_unsigned("the offset", options.offset)},
                .last_offset = parse_unsigned("--max-offset", options.max_offset.value_or("1e6")),
                .names_shape = options.shape.has_value()};
  check_belief(belief);
  belief.call.arguments = {op.parameters, parse_assignments(assignments)};
  return belief;
}

/// Also completes the belief.
Evidence gather_evidence(const IdentifyOptions& options, Belief& belief) {
  const Printout printout{options.head, options.tail, options.values, options.indices};
  const bool has_values = options.head || options.tail || options.values;
  if (options.input ? has_values : !(has_values && belief.names_shape))
    throw BadInput("give either --input, or --shape with --head, --tail or --values");
  belief.names_dtype = options.belief.dtype.has_value();
  if (options.input) return file_evidence(belief, *options.input);
  if (!belief.names_dtype) belief.call.dtype = dtype_shown(printout, *belief.call.op);
  return printed_evidence(belief, printout);
}

}  // namespace

Result diff(const DiffOptions& options) {
  Words names;
  Words assignments;
  for (const std::string& word : options.words) {
    std::error_code unknown;
    const bool is_parameter = options.belief.op && word.find('=') != std::string::npos &&
                              !exists(split_key(word).first, unknown);
    (is_parameter ? assignments : names).push_back(word);
  }
  if (names.size() < 2 || (names.size() > 2 && !options.shards))
    throw BadInput("diff takes two files, or with --shards the whole and then its parts");
  if (options.axis && !options.shards) throw BadInput("--axis needs --shards");
  if (options.belief.op && !options.belief.seed) throw BadInput("--op needs --seed");
  DiffRequest request{.with_maps = options.html.has_value()};
  if (options.belief.op) request.belief = parse_belief(options.belief, assignments);
  if (options.html) AtomicFile::require_writable(*options.html);

  std::vector<TensorFile> files;
  files.reserve(names.size());
  for (const std::string& name : names) {
    files.push_back(open_tensor_file(name, named_dtype(options.belief)));
    if (std::error_code unknown;
        options.html && equivalent(files.back().path, *options.html, unknown))
      throw BadInput("--html names one of the files to compare");
  }
  const auto axis =
      options.axis ? std::optional(parse_integer("the axis", *options.axis)) : std::nullopt;
  const FileDiff found = diff_files(
      files[0],
      options.shards ? join_shards(files[0], std::span(files).subspan(1), axis) : files[1],
      request);
  if (options.html)
    write_file(*options.html, diff_html(found, names[0], options.shards ? "its shards" : names[1]));

  const std::string& left_key = files[0].tensors[0].key;
  const std::string& right_key = files[1].tensors[0].key;
  if (files[0].tensors.size() + files[1].tensors.size() == 2 && !left_key.empty() &&
      !right_key.empty() && left_key != right_key && files[0].path == names[0] &&
      files[1].path == names[1]) {
    warn(formatted("each file has one tensor, so {} was compared with {}", quote(left_key),
                   quote(right_key)));
  }
  Result result{diff_report(found), found.differs() ? Exit::differs : Exit::done};
  if (!found.unreadable.empty()) {
    result.exit = Exit::bad_input;
    result.error = formatted("{} could not be compared; the first: {}",
                             counted(found.unreadable.size(), "tensor"), found.unreadable[0]);
  }
  return result;
}

Result identify(const IdentifyOptions& options) {
  Belief belief = parse_belief(options.belief, options.assignments);
  check_state(belief.state, *belief.rules);
  if (options.belief.max_offset && belief.state.offset != 0)
    throw BadInput("give either --offset, or --max-offset to search for it");
  const Evidence evidence = gather_evidence(options, belief);
  const std::vector<FittingState> fits =
      samebits::identify(belief, evidence, options.belief.max_offset.has_value());
  return {identify_report(fits), fits.empty() ? Exit::differs : Exit::done};
}

}  // namespace samebits::cli
