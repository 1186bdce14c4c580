#include "harness/gate/cases/execution.hpp"

#include <algorithm>

#include "harness/compute/ops/planning.hpp"
#include "harness/core/error.hpp"

namespace samebits {
namespace {

/// Only the offset of an earlier call matters, so a huge one is not computed to its end.
constexpr std::uint64_t earlier_elements_computed = 1024;

Bytes compute_window(const Backend& backend, const Plan& plan, State start, Window window) {
  Bytes bytes(window.count * size_of(plan.dtype()));
  backend.compute(plan, start, window, bytes);
  return bytes;
}

}  // namespace

Execution::Execution(const Case& test, const Backend& backend)
    : backend_(backend), generator_(test.state) {
  check_state(test.state, *test.setting.rules);
  for (const Call& call : test.earlier) {
    const std::unique_ptr<Plan> plan = plan_call(call, test.setting);
    const std::uint64_t count = call.op->holds_whole_tensor ? 1 : earlier_elements_computed;
    compute_window(backend, *plan, generator_.reserve(backend.increment(*plan)),
                   {.first = 0, .count = std::min(plan->whole().count, count)});
  }

  plan_ = plan_call(test.call, test.setting);
  // A call that should have been refused may be of any size, so none of it is computed.
  window_ = test.refusal.empty() ? test.slice.value_or(plan_->whole()) : Window{};
}

Outcome Execution::call(Generator& generator) const {
  const State before = generator.reserve(backend_.increment(*plan_));
  return {.plan = plan_,
          .before = before,
          .after = generator.state(),
          .window = window_,
          .bytes = compute(before, window_)};
}

Bytes Execution::compute(State start, Window window) const {
  return compute_window(backend_, *plan_, start, window);
}

bool covers(const Backend& backend, const Case& test) {
  const auto is_covered = [&](const Call& call) { return backend.covers(call, test.setting); };
  return is_covered(test.call) && std::ranges::all_of(test.earlier, is_covered) &&
         (!test.recording || std::ranges::all_of(test.recording->later, is_covered));
}

Outcome run_case(const Case& test, const Backend& backend) {
  Execution execution(test, backend);
  if (!test.via) return execution.call(execution.generator());

  const std::string saved =
      encode_state({.format = *test.via, .state = execution.generator().state()});
  const Outcome continued = execution.call(execution.generator());
  Generator restored(decode_state(saved, "the saved state").state);
  Outcome resumed = execution.call(restored);
  if (resumed.bytes != continued.bytes || resumed.after != continued.after) {
    throw KernelFault(
        "the round trip through {} changed the draw: saved seed {} and offset {}, restored seed {} "
        "and offset {}",
        name_of(*test.via), continued.before.seed, continued.before.offset, resumed.before.seed,
        resumed.before.offset);
  }
  return resumed;
}

}  // namespace samebits
