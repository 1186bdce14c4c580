#include "harness/ports/port.hpp"

#include "harness/ops/registry.hpp"

namespace samebits {

std::optional<std::string_view> why_not_for_ports(const Case& test) {
  if (test.refusal.empty() && !test.recording && !test.via) return std::nullopt;
  return "they test samebits' own refusals, recordings and saved states";
}

Request request_for(const Case& test) {
  Generator generator(test.state);
  for (const Call& call : test.earlier) {
    generator.reserve(plan_call(call, test.setting)->reference_increment());
  }
  const std::unique_ptr<Plan> plan = plan_call(test.call, test.setting);
  const Window whole = plan->whole();
  return {.name = test.name,
          .call = test.call,
          .setting = test.setting,
          .state = generator.state(),
          .dtype = plan->dtype(),
          .shape = plan->shape(),
          .window = whole.count <= most_case_elements ? whole : test.slice.value_or(whole)};
}

}  // namespace samebits
