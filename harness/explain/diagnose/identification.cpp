#include "harness/explain/diagnose/identification.hpp"

#include "harness/compute/ops/planning.hpp"
#include "harness/core/error.hpp"
#include "harness/core/numbers.hpp"
#include "harness/core/text.hpp"
#include "harness/explain/diagnose/printed.hpp"
#include "harness/files/tensors/tensor_file.hpp"
#include "harness/gate/cases/recorded.hpp"

namespace samebits {
namespace {

using Values = std::map<std::uint64_t, std::string>;

Values values_at(const std::string& indices, const std::string& text, std::uint64_t elements) {
  const std::vector<std::string> places = comma_separated({indices});
  const auto values = parse_printed(text, {elements}, Anchor::head);
  if (values.size() != places.size() || values.rbegin()->first >= places.size())
    throw BadInput("--values needs one value for each of --indices");
  std::map<std::uint64_t, std::string> placed;
  for (const auto& [position, value] : values) {
    const std::int64_t index = parse_integer("an index", places[position]);
    const std::uint64_t flat = static_cast<std::uint64_t>(index) + (index < 0 ? elements : 0);
    if (flat >= elements)
      throw BadInput("index {} is outside a tensor of {}", index, counted(elements, "element"));
    if (!placed.emplace(flat, value).second) throw BadInput("index {} is given twice", index);
  }
  return placed;
}

}  // namespace

DType dtype_shown(const Printout& printout, const Op& op) {
  const std::string all =
      printout.head.value_or("") + printout.tail.value_or("") + printout.values.value_or("");
  return printed_dtype(all).value_or(op.usual_dtype);
}

Evidence file_evidence(Belief& belief, const std::string& name) {
  const InputPointer tensor =
      open_one_tensor(name, belief.names_dtype ? std::optional(belief.call.dtype) : std::nullopt,
                      belief.names_shape ? std::optional(belief.call.shape) : std::nullopt);
  belief = fitted_to(belief, *tensor);
  return Evidence::of_tensor(tensor);
}

Evidence printed_evidence(const Belief& belief, const Printout& printout) {
  const std::unique_ptr<Plan> plan = plan_call(belief.call, {belief.rules, 1});
  Evidence evidence;
  const auto add = [&](const Values& values) {
    for (const auto& [index, value] : values) {
      evidence.sightings.push_back(
          {index, [dtype = plan->dtype(), text = value](std::uint64_t bits) {
             return matches_printed(bits, dtype, text);
           }});
    }
  };
  if (printout.head) add(parse_printed(*printout.head, plan->shape(), Anchor::head));
  if (printout.tail) add(parse_printed(*printout.tail, plan->shape(), Anchor::tail));
  if (printout.values)
    add(printout.indices ? values_at(*printout.indices, *printout.values, plan->whole().count)
                         : parse_printed(*printout.values, plan->shape(), Anchor::head));
  return evidence;
}

std::vector<FittingState> identify(const Belief& belief, const Evidence& evidence,
                                   bool searches_offsets) {
  constexpr std::size_t most_offsets = 8;
  if (searches_offsets) {
    return fitting_offsets(belief.call, *belief.rules, evidence, belief.state.seed,
                           belief.last_offset, most_offsets);
  }
  const std::vector<std::int64_t> caps =
      fitting_caps(belief.call, *belief.rules, belief.state, evidence);
  if (caps.empty()) return {};
  return {{belief.state, caps}};
}

}  // namespace samebits
