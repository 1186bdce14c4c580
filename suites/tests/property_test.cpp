#include "harness/compute/ops/behaviours.hpp"
#include "harness/compute/ops/registry.hpp"
#include "harness/gate/cases/execution.hpp"
#include "harness/gate/compare/mismatch.hpp"
#include "suites/tests/random_cases.hpp"
#include "suites/tests/support.hpp"

namespace samebits {
namespace {

using testing::RandomCases;

constexpr int calls_per_op = 25;

TEST_CASE("The emulated kernels equal the reference on random calls and on any window of them") {
  const std::unique_ptr<Backend> emulator = open_backend("emulator");
  for (const Op& op : all_ops()) {
    RandomCases cases(op);
    for (int i = 0; i < calls_per_op; ++i) {
      Case test = cases.next();
      CAPTURE(test.name);
      const Outcome whole = run_case(test, reference_backend());
      REQUIRE(compare(run_case(test, *emulator), whole).value_or(Mismatch{}).summary.empty());

      const std::uint64_t first = cases.below(whole.window.count + 1);
      const Window window{first, cases.below(whole.window.count - first + 1)};
      CAPTURE(window.first, window.count);
      test.slice = window;
      const std::size_t size = size_of(whole.dtype);
      const auto part = std::span(whole.bytes).subspan(window.first * size, window.count * size);
      REQUIRE(std::ranges::equal(run_case(test, reference_backend()).bytes, part));
      REQUIRE(std::ranges::equal(run_case(test, *emulator).bytes, part));
    }
  }
}

TEST_CASE("Cases with one golden key have one answer") {
  int shared = 0;
  for (const Op& op : all_ops()) {
    RandomCases cases(op);
    for (int i = 0; i < calls_per_op; ++i) {
      const Case test = cases.next();
      Case wider = test;
      wider.setting.cap += 1056;
      assign_names(wider);
      if (wider.golden_key() != test.golden_key()) continue;
      ++shared;
      CAPTURE(test.name);
      REQUIRE(!compare(run_case(test, reference_backend()), run_case(wider, reference_backend())));
    }
  }
  CHECK(shared > 100);
}

TEST_CASE("Releases that are said to behave alike give one answer") {
  for (const Op& op : all_ops()) {
    RandomCases cases(op, 1200);
    for (int i = 0; i < calls_per_op; ++i) {
      const Case test = cases.next();
      const Outcome outcome = run_case(test, reference_backend());
      for (const Rules* rules :
           {all_rules[0], &default_torch, &latest_torch, cases.one_of(all_rules)}) {
        Case other = test;
        other.setting.rules = rules;
        if (!behaves_alike(op, *test.setting.rules, *rules) &&
            !(answers_alike(test.call, *test.setting.rules, *rules) &&
              accepts(test.call, other.setting)))
          continue;
        CAPTURE(test.name, rules->name);
        REQUIRE(!compare(run_case(other, reference_backend()), outcome));
      }
    }
  }
}

}  // namespace
}  // namespace samebits
