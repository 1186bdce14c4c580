#include "harness/gate/ports/port.hpp"

#include "harness/compute/ops/planning.hpp"

namespace samebits {

std::optional<std::string_view> why_not_for_ports(const Case& test) {
  if (!test.expects<held_to::Refusal>() && !test.expects<Recording>() && !test.via)
    return std::nullopt;
  return "they test samebits' own refusals, recordings and saved states";
}

Request request_for(const Case& test) {
  const std::unique_ptr<Plan> plan = plan_call(test.call, test.setting);
  const Window whole = plan->whole();
  return {.name = test.name,
          .call = test.call,
          .setting = test.setting,
          .state = state_after_earlier_calls(test),
          .dtype = plan->dtype(),
          .shape = plan->shape(),
          .window = whole.count <= max_case_elements ? whole : test.slice.value_or(whole),
          .increment = plan->reference_increment()};
}

}  // namespace samebits
