#include "harness/diagnose/identification.hpp"

#include "harness/compare/recorded.hpp"
#include "harness/core/error.hpp"
#include "harness/ops/registry.hpp"

namespace samebits {

void require_sampler(const Op& op) {
  if (op.kind != Op::Kind::sampler)
    throw BadInput("{} draws nothing, so it is the same on every GPU", op.name);
}

std::unique_ptr<Plan> plan_at_any_cap(const Belief& belief) {
  return plan_call(belief.call, {belief.rules, 1});
}

Evidence tensor_evidence(const Belief& belief, const InputPointer& tensor) {
  const std::unique_ptr<Plan> plan = plan_at_any_cap(belief);
  if (plan->dtype() != tensor->dtype || plan->whole() != tensor->whole()) {
    throw BadInput("{} is {} {}, but that call gives {} {}", tensor->name, name_of(tensor->dtype),
                   to_text(tensor->shape), name_of(plan->dtype()), to_text(plan->shape()));
  }
  return Evidence::of_tensor(tensor);
}

void add_printed(Evidence& evidence, DType dtype,
                 const std::map<std::uint64_t, std::string>& values) {
  for (const auto& [index, value] : values) {
    evidence.sightings.push_back({index, [dtype, text = value](std::uint64_t bits) {
                                    return matches_printed(bits, dtype, text);
                                  }});
  }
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
