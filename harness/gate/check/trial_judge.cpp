#include "harness/gate/check/trial_judge.hpp"

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "harness/core/error.hpp"
#include "harness/core/text.hpp"
#include "harness/gate/check/judge.hpp"
#include "harness/gate/check/port_judge.hpp"
#include "harness/gate/user_kernels/job.hpp"
#include "harness/gate/user_kernels/lint.hpp"

namespace samebits {
namespace {

using emulator::Schedule;

/// An output that has been computed already.
class FinishedPlan final : public Plan {
 public:
  explicit FinishedPlan(const Tensor& output)
      : Plan(output.dtype, output.shape), bytes_(output.bytes) {}

  void compute_reference(State /*start*/, Window window, std::span<std::byte> out) const override {
    std::ranges::copy(part(window), out.begin());
  }

  void launch(Device& device, State /*start*/, Window window, Address out) const override {
    device.upload(out, part(window));
  }

 private:
  [[nodiscard]] std::span<const std::byte> part(Window window) const {
    return std::span(bytes_).subspan(window.first * size_of(dtype()),
                                     window.count * size_of(dtype()));
  }

  Bytes bytes_;
};

Outcome outcome_of(const Tensor& output) {
  const auto plan = std::make_shared<FinishedPlan>(output);
  return {.plan = plan, .window = plan->whole(), .bytes = output.bytes};
}

bool is_all_nan(const Tensor& tensor) {
  for (std::uint64_t i = 0; i < tensor.bytes.size() / size_of(tensor.dtype); ++i) {
    if (!is_floating(tensor.dtype) ||
        !std::isnan(real_value(bits_at(tensor.bytes, tensor.dtype, i), tensor.dtype)))
      return false;
  }
  return true;
}

/// Says which run it was, if that is not the case's own.
Tensor output_of(const Job& job, Device& device, const std::string& which) {
  try {
    return job.run(device, Schedule::forwards);
  } catch (const KernelFault& fault) {
    throw KernelFault("{}: {}", which, fault.what());
  }
}

/// One case of a kernel on one device.
class KernelExamination {
 public:
  KernelExamination(const Case& test, Device& device)
      : test_(test),
        kernel_(*test.trial->kernel),
        device_(device),
        job_(test),
        output_(job_.run(device, Schedule::forwards)),
        outcome_(outcome_of(output_)) {}

  [[nodiscard]] const Tensor& output() const { return output_; }
  [[nodiscard]] const Outcome& outcome() const { return outcome_; }

  [[nodiscard]] std::optional<Failure> variation() const {
    if (auto failure = with_the_order()) return failure;
    if (kernel_.held_to == CustomKernel::HeldTo::op) return std::nullopt;
    if (is_all_nan(output_) && test_.trial->pattern == "noise") {
      return Failure{.problem =
                         "all of its output is NaN, which shows nothing; give it other 'inputs', "
                         "such as probabilities"};
    }
    if (auto failure = with_the_cap()) return failure;
    return with_the_batch();
  }

  /// "sum.cu:12", or nothing if the kernel does not break the rule.
  [[nodiscard]] std::string place_of(const LintRule& rule) const {
    for (const LintFinding& finding : lint_kernel(*kernel_.source, job_.entry())) {
      if (finding.rule->name == rule.name)
        return formatted("{}:{}", printable(Path(finding.file).filename().native()), finding.line);
    }
    return "";
  }

 private:
  /// A GPU takes no orders on its schedule, so there these are repeats.
  [[nodiscard]] std::optional<Failure> with_the_order() const {
    for (std::uint64_t number = 1; number <= kernel_.shuffles + 1; ++number) {
      const auto schedule = static_cast<Schedule>(number);
      const auto mismatch = compare(outcome_of(job_.run(device_, schedule)), outcome_);
      if (mismatch)
        return mismatch_failure(OddOneOut::kernel, cause_of(*mismatch, schedule), "rerun", "first",
                                *mismatch);
    }
    return std::nullopt;
  }

  [[nodiscard]] std::string cause_of(const Mismatch& mismatch, Schedule schedule) const {
    const WrongElement& element = mismatch.first.at(0);
    const Bytes other_poison(size_of(mismatch.dtype), emulator::poison_of(schedule));
    if (is_poison(element.wanted, mismatch.dtype) &&
        element.got == bits_at(other_poison, mismatch.dtype, 0))
      return "it leaves output unwritten, or fills it from memory that it never wrote";
    const std::string lead = device_.info().cap
                                 ? "its bits change from run to run"
                                 : "its bits change with the order of blocks and warps";
    const std::string atomic = place_of(float_atomic_rule);
    if (!atomic.empty()) return formatted("{} (there is a float atomic at {})", lead, atomic);
    return lead + " (look for a missing barrier, or a read of unwritten memory)";
  }

  [[nodiscard]] std::optional<Failure> with_the_cap() const {
    const std::int64_t first_cap = test_.trial->first_cap;
    if (kernel_.depends_on_cap || first_cap == test_.setting.cap) return std::nullopt;
    const Tensor first =
        output_of(Job(test_, {{"cap", first_cap}}), device_, formatted("at cap {}", first_cap));
    const auto mismatch = compare(outcome_, outcome_of(first));
    if (!mismatch) return std::nullopt;
    return mismatch_failure(OddOneOut::kernel,
                            formatted("its bits change with the grid, from cap {} to cap {} (if "
                                      "that is meant, set 'depends_on_cap')",
                                      first_cap, test_.setting.cap),
                            "got", "first_cap", *mismatch);
  }

  [[nodiscard]] std::optional<Failure> with_the_batch() const {
    const std::uint64_t rows = kernel_.batch.empty() ? 0 : job_.rows();
    if (rows < 2) return std::nullopt;
    for (const std::uint64_t row : std::set{std::uint64_t{0}, rows / 2, rows - 1}) {
      const Job job = job_.row_alone(row);
      if (job.shape() == job_.shape()) break;  // this output is not by row
      const Tensor alone = output_of(job, device_, formatted("for row {} alone", row));
      Tensor batch = output_;
      std::ranges::copy(alone.bytes, &batch.bytes[row * alone.bytes.size()]);
      if (const auto mismatch = compare(outcome_of(batch), outcome_)) {
        return mismatch_failure(
            OddOneOut::kernel,
            formatted("row {} has other bits alone than in a batch of {}", row, rows), "alone",
            "batched", *mismatch);
      }
    }
    return std::nullopt;
  }

  const Case& test_;
  const CustomKernel& kernel_;
  Device& device_;
  Job job_;
  Tensor output_;
  Outcome outcome_;
};

Verdict judge_output(const Case& test, const KernelExamination& examination,
                     const GoldenSet& goldens) {
  if (auto failure = examination.variation()) return failed(test, *std::move(failure));
  if (test.trial->kernel->held_to == CustomKernel::HeldTo::op)
    return judge_reply(test, request_for(test), {.output = examination.output()}, {}, goldens);
  if (test.golden_key.empty()) return {.test = &test};

  const Expectation expected = goldens.expect(test.golden_key);
  if (auto failure = unusable_golden(expected)) return failed(test, *std::move(failure));
  const std::optional<Mismatch> mismatch = compare(examination.outcome(), expected);
  if (!mismatch) return {.test = &test};
  return failed(test, mismatch_failure(OddOneOut::kernel, "it differs from its golden", "kernel",
                                       "golden", *mismatch));
}

}  // namespace

Verdict judge_trial(const Case& test, const Backend& backend, const GoldenSet& goldens) {
  if (backend.device() == nullptr)
    return skipped(test, "only the emulator and cuda backends run PTX");
  try {
    const KernelExamination examination(test, *backend.device());
    Verdict verdict = judge_output(test, examination, goldens);
    if (verdict.status == Status::passed && !backend.is_hardware() &&
        !examination.place_of(fusable_rule).empty())
      verdict.leniencies.insert(Leniency::unfused);
    return verdict;
  } catch (const KernelFault& fault) {
    return failed(test, {.odd_one_out = OddOneOut::kernel,
                         .problem = formatted("the kernel faulted: {}", fault.what())});
  } catch (const emulator::NotModelled& refusal) {
    Verdict verdict = skipped(test, refusal.what());
    verdict.could_not_run = true;
    return verdict;
  }
}

Outcome record_trial(const Case& test) {
  const std::unique_ptr<Device> device = open_emulator();
  try {
    const KernelExamination examination(test, *device);
    if (const auto failure = examination.variation()) throw KernelFault("{}", failure->problem);
    if (const std::string place = examination.place_of(fusable_rule); !place.empty())
      throw KernelFault("at {}, {}; {}", place, fusable_rule.problem, fusable_rule.fix);
    return examination.outcome();
  } catch (const KernelFault& fault) {
    throw BadInput("{} has no one answer to record: {}", test.name, fault.what());
  }
}

}  // namespace samebits
