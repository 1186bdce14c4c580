#include "harness/gate/cases/execution.hpp"

#include <algorithm>

#include "harness/compute/ops/planning.hpp"
#include "harness/core/error.hpp"

namespace samebits {
namespace {

/// Only the offset of an earlier call matters, so a huge one is not computed to its end.
constexpr std::uint64_t earlier_elements_computed = 1024;

Outcome draw(const Backend& backend, const Plan& plan, Generator& generator, Window window) {
  const State before = generator.reserve(backend.increment(plan));
  Outcome outcome{.dtype = plan.dtype(),
                  .shape = plan.shape(),
                  .window = window,
                  .before = before,
                  .after = generator.state(),
                  .bytes = Bytes(window.count * size_of(plan.dtype()))};
  backend.compute(plan, before, window, outcome.bytes);
  return outcome;
}

}  // namespace

bool covers(const Backend& backend, const Case& test) {
  const auto is_covered = [&](const Call& call) { return backend.covers(call, test.setting); };
  const auto* const recording = std::get_if<Recording>(&test.expected);
  return is_covered(test.call) && std::ranges::all_of(test.earlier, is_covered) &&
         (recording == nullptr || std::ranges::all_of(recording->later, is_covered));
}

Outcome run_case(const Case& test, const Backend& backend) {
  check_state(test.state, *test.setting.rules);
  Generator generator(test.state);
  for (const Call& call : test.earlier) {
    const std::unique_ptr<Plan> plan = plan_call(call, test.setting);
    const std::uint64_t count = call.op->holds_whole_tensor ? 1 : earlier_elements_computed;
    draw(backend, *plan, generator, {.count = std::min(plan->whole().count, count)});
  }

  const std::unique_ptr<Plan> plan = plan_call(test.call, test.setting);
  // A call that should have been refused may be of any size, so none of it is computed.
  const Window window =
      test.expects<held_to::Refusal>() ? Window{} : test.slice.value_or(plan->whole());
  if (!test.via) return draw(backend, *plan, generator, window);

  const std::string saved = encode_state({.format = *test.via, .state = generator.state()});
  const Outcome continued = draw(backend, *plan, generator, window);
  Generator restored(decode_state(saved, "the saved state").state);
  Outcome resumed = draw(backend, *plan, restored, window);
  if (resumed.bytes != continued.bytes || resumed.after != continued.after) {
    throw KernelFault(
        "the round trip through {} changed the draw: saved seed {} and offset {}, restored seed {} "
        "and offset {}",
        name_of(*test.via), continued.before.seed, continued.before.offset, resumed.before.seed,
        resumed.before.offset);
  }
  return resumed;
}

void add_origins(Mismatch& mismatch, const Case& test, State start) {
  if (!test.has_op() || mismatch.first.empty()) return;
  const std::unique_ptr<Plan> plan = plan_call(test.call, test.setting);
  for (WrongElement& element : mismatch.first) element.origin = plan->origin(start, element.index);
}

}  // namespace samebits
