#include "harness/gate/check/invariance.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "harness/core/error.hpp"
#include "harness/core/interrupt.hpp"
#include "harness/core/text.hpp"
#include "harness/gate/cases/inputs.hpp"
#include "harness/gate/user_kernels/launch.hpp"
#include "harness/gate/user_kernels/lint.hpp"

namespace samebits {
namespace {

Outcome outcome_of(Tensor output) {
  const Window whole{.count = element_count(output.shape, output.dtype)};
  return {.dtype = output.dtype,
          .shape = std::move(output.shape),
          .window = whole,
          .bytes = std::move(output.bytes)};
}

bool is_all_nan(const Outcome& outcome) {
  if (!is_floating(outcome.dtype)) return false;
  for (std::uint64_t i = 0; i < outcome.window.count; ++i) {
    if (!std::isnan(real_value(bits_at(outcome.bytes, outcome.dtype, i), outcome.dtype)))
      return false;
  }
  return true;
}

/// `which` names the rerun in the message of a fault.
Outcome rerun(const UserKernelLaunch& launch, Device& device, const std::string& which) {
  try {
    return outcome_of(launch.run(device, Schedule::forwards));
  } catch (const KernelFault& fault) {
    throw KernelFault("{}: {}", which, fault.what());
  }
}

/// The first place at which the kernel breaks the lint rule, as in "sum.cu:12".
std::optional<std::string> place_of(const LintRule& rule, const Case& test) {
  for (const LintFinding& finding :
       lint_kernel(*test.user_kernel->kernel->source, UserKernelLaunch(test).entry())) {
    if (finding.rule->name == rule.name)
      return formatted("{}:{}", printable(Path(finding.file).filename().native()), finding.line);
  }
  return std::nullopt;
}

class InvarianceCheck {
 public:
  InvarianceCheck(const Case& test, Device& device, const Outcome& first)
      : test_(test),
        kernel_(*test.user_kernel->kernel),
        device_(device),
        launch_(test),
        outcome_(first) {}

  [[nodiscard]] std::optional<Failure> run() const {
    if (auto failure = with_the_order()) return failure;
    if (test_.has_op()) return std::nullopt;  // the op itself says what each cap must give
    if (const std::string& pattern = test_.user_kernel->pattern;
        is_all_nan(outcome_) && is_finite_pattern(pattern)) {
      return Failure{.problem = formatted(
                         "all of its output is NaN, which shows nothing; give it other 'inputs'{}",
                         pattern == "noise" ? ", such as probabilities" : "")};
    }
    if (auto failure = with_the_cap()) return failure;
    return with_the_batch();
  }

 private:
  /// A GPU schedules as it likes, so on a GPU these reruns are plain repeats.
  [[nodiscard]] std::optional<Failure> with_the_order() const {
    for (std::uint64_t number = 1; number <= kernel_.shuffles + 1; ++number) {
      const auto schedule = static_cast<Schedule>(number);
      Outcome again = outcome_of(launch_.run(device_, schedule));
      again.after = outcome_.after;
      const auto mismatch = compare(again, outcome_);
      if (mismatch)
        return mismatch_failure(OddOneOut::kernel, cause_of(*mismatch, schedule), "rerun", "first",
                                *mismatch);
    }
    return std::nullopt;
  }

  [[nodiscard]] std::string cause_of(const Mismatch& mismatch, Schedule schedule) const {
    const WrongElement& element = mismatch.first.at(0);
    const Bytes other_poison(size_of(mismatch.dtype), poison_of(schedule));
    if (is_poison(element.wanted, mismatch.dtype) &&
        element.got == bits_at(other_poison, mismatch.dtype, 0))
      return "it leaves output unwritten, or fills it from memory that it never wrote";
    const std::string lead = device_.info().cap
                                 ? "its bits change from run to run"
                                 : "its bits change with the order of blocks and warps";
    if (const auto atomic = place_of(float_atomic_rule, test_))
      return formatted("{} (there is a float atomic at {})", lead, *atomic);
    return lead + " (look for a missing barrier, or a read of unwritten memory)";
  }

  [[nodiscard]] std::optional<Failure> with_the_cap() const {
    const std::int64_t first_cap = test_.user_kernel->first_cap;
    if (kernel_.depends_on_cap || first_cap == test_.setting.cap) return std::nullopt;
    const Outcome first = rerun(UserKernelLaunch(test_, {{"cap", first_cap}}), device_,
                                formatted("at cap {}", first_cap));
    const auto mismatch = compare(outcome_, first);
    if (!mismatch) return std::nullopt;
    return mismatch_failure(OddOneOut::kernel,
                            formatted("its bits change with the grid, from cap {} to cap {} (if "
                                      "that is meant, set 'depends_on_cap')",
                                      first_cap, test_.setting.cap),
                            "got", "first_cap", *mismatch);
  }

  [[nodiscard]] std::optional<Failure> with_the_batch() const {
    const std::uint64_t rows = kernel_.batch.empty() ? 0 : launch_.rows();
    if (rows < 2) return std::nullopt;
    Outcome rows_alone = outcome_;
    for (std::uint64_t row = 0; row < rows; ++row) {
      throw_if_interrupted();
      const UserKernelLaunch launch = launch_.row_alone(row);
      if (launch.shape() == launch_.shape()) return std::nullopt;  // this output has no batch axis
      const Outcome alone = rerun(launch, device_, formatted("for row {} alone", row));
      std::ranges::copy(alone.bytes, &rows_alone.bytes[row * alone.bytes.size()]);
    }
    const auto mismatch = compare(rows_alone, outcome_);
    if (!mismatch) return std::nullopt;
    const std::uint64_t first_row = mismatch->first.at(0).index / (outcome_.window.count / rows);
    return mismatch_failure(
        OddOneOut::kernel,
        formatted("row {} has other bits alone than in a batch of {}", first_row, rows), "alone",
        "batched", *mismatch);
  }

  const Case& test_;
  const UserKernel& kernel_;
  Device& device_;
  UserKernelLaunch launch_;
  const Outcome& outcome_;
};

}  // namespace

Outcome run_user_kernel(const Case& test, Device& device) {
  return outcome_of(UserKernelLaunch(test).run(device, Schedule::forwards));
}

std::optional<Failure> check_invariance(const Case& test, Device& device, const Outcome& first) {
  return InvarianceCheck(test, device, first).run();
}

std::optional<std::string> fusable_place(const Case& test) { return place_of(fusable_rule, test); }

Outcome record_user_kernel(const Case& test) {
  const std::unique_ptr<Device> device = open_emulator();
  try {
    Outcome outcome = run_user_kernel(test, *device);
    if (const auto failure = check_invariance(test, *device, outcome))
      throw KernelFault("{}", failure->problem);
    if (const auto place = fusable_place(test))
      throw KernelFault("at {}, {}; {}", *place, fusable_rule.problem, fusable_rule.fix);
    return outcome;
  } catch (const KernelFault& fault) {
    throw BadInput("{} has no one answer to record: {}", test.name, fault.what());
  }
}

}  // namespace samebits
