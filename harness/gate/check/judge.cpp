#include "harness/gate/check/judge.hpp"

#include <utility>

#include "harness/core/error.hpp"
#include "harness/core/text.hpp"
#include "harness/emulator/emulator.hpp"
#include "harness/gate/cases/execution.hpp"
#include "harness/gate/cases/recorded.hpp"
#include "harness/gate/check/program_case.hpp"
#include "harness/gate/check/user_kernel_case.hpp"
#include "harness/gate/golden/comparison.hpp"
#include "harness/gate/user_kernels/observations.hpp"

namespace samebits {
namespace {

using Finding = std::optional<Failure>;

/// Ends the judging of a case that the implementation skips, in whichever of its runs that shows.
struct Skipped : std::exception {
  explicit Skipped(Skip why) : skip(std::move(why)) {}
  Skip skip;
};

/// Ports and users' kernels compute a whole tensor even where the case looks at a slice of it.
void narrow(Outcome& outcome, Window window) {
  if (outcome.window == window) return;
  const std::size_t size = size_of(outcome.dtype);
  const std::span part =
      std::span(outcome.bytes)
          .subspan((window.first - outcome.window.first) * size, window.count * size);
  outcome.bytes = Bytes(part.begin(), part.end());
  outcome.window = window;
}

/// Judges one case. There is one call operator for each thing that a case can expect.
class Judge {
 public:
  Judge(const Case& test, Implementation& implementation, const GoldenSet& goldens,
        const OnOutcome& on_outcome)
      : test_(test),
        implementation_(implementation),
        standing_(implementation.info().standing),
        goldens_(goldens),
        on_outcome_(on_outcome),
        verdict_{.test = &test} {}

  Verdict verdict() && {
    try {
      verdict_.failure = std::visit(*this, test_.expected);
    } catch (const Skipped& skipped) {
      return {.test = &test_, .status = Status::skipped, .reason = skipped.skip.reason};
    } catch (const emulator::NotModelled& refusal) {
      if (!test_.user_kernel) throw;
      return {.test = &test_,
              .status = Status::skipped,
              .reason = refusal.what(),
              .could_not_run = true};
    } catch (const KernelFault& fault) {
      const bool was_launched = standing_ != Standing::foreign || test_.user_kernel;
      verdict_.failure = {
          .odd_one_out = OddOneOut::kernel,
          .problem = formatted("{}{}", was_launched ? "the kernel faulted: " : "", fault.what())};
    } catch (const BadInput& error) {
      if (standing_ == Standing::foreign) throw;  // the user's files are at fault, not the case
      verdict_.failure = {.problem = formatted("the call was refused: {}", error.what())};
    }
    if (verdict_.failure) {
      verdict_.status = Status::failed;
      verdict_.leniencies.clear();
    }
    return std::move(verdict_);
  }

  Finding operator()(const held_to::Refusal& refusal) {
    try {
      run(test_);
    } catch (const BadInput& error) {
      if (lowercase(error.what()).find(lowercase(refusal.words)) != std::string::npos) return {};
      return Failure{.odd_one_out = OddOneOut::reference,
                     .problem = formatted("the refusal should say {}, but says: {}",
                                          quote(refusal.words), error.what())};
    }
    return Failure{.odd_one_out = OddOneOut::reference,
                   .problem = formatted("the call should be refused with {}, but is accepted",
                                        quote(refusal.words))};
  }

  Finding operator()(const Recording& recording) {
    // Sums need all of a tensor that is far too large for the emulator.
    const ImplementationInfo& info = implementation_.info();
    const auto by_kernel = contradiction(
        test_, recording, [&](const Case& part) { return run(part); },
        info.device == nullptr || info.is_hardware());
    const bool is_reference = standing_ == Standing::reference;
    const auto by_reference =
        is_reference ? by_kernel : contradiction_by_reference(test_, recording);
    verdict_.compared = recorded_elements(test_, recording);

    const std::string what = recording.is_from_binary
                                 ? "what a framework's binary gave on the emulator"
                                 : "a recording from " + printable(recording.gpu);
    const auto failure = [&](OddOneOut odd_one_out, std::string_view who, const std::string& how) {
      return Failure{
          .odd_one_out = odd_one_out,
          .problem = formatted("{} {} ({}): {}", who, what, printable(recording.source), how)};
    };
    if (!by_reference)
      return by_kernel ? failure(OddOneOut::kernel, "the kernel contradicts", *by_kernel)
                       : Finding();
    if (!by_kernel)
      return failure(OddOneOut::reference, "the reference contradicts", *by_reference);
    if (is_reference)
      return failure(OddOneOut::unknown, "the reference contradicts", *by_reference);
    return failure(by_kernel == by_reference ? OddOneOut::recording : OddOneOut::unknown,
                   "the kernel and the reference both contradict", *by_reference);
  }

  Finding operator()(held_to::Itself /*itself*/) { return take_outcome(); }

  Finding operator()(held_to::Reference /*reference*/) {
    if (Finding failure = take_outcome()) return failure;
    return against_the_reference({});
  }

  Finding operator()(const held_to::Golden& expected) {
    if (Finding failure = take_outcome()) return failure;
    const StoredGolden golden = goldens_.find(expected.key);
    // The reference is enough to judge a port, so a suite of one's own needs no goldens for one.
    if (standing_ == Standing::foreign && test_.has_op()) return against_the_reference(golden);
    if (Finding failure = unusable(golden)) return failure;
    if (test_.has_op() && standing_ == Standing::peer) return against_the_reference(golden);

    if (standing_ == Standing::reference) {
      return blame(OddOneOut::unknown, "the reference differs from the golden, and no kernel ran",
                   "reference", "golden", compare(got_, golden));
    }
    std::string lead = "it differs from its golden";
    if (golden.golden != nullptr && !golden.golden->unsure.empty())
      lead += formatted(" (which is unsure of what ptxas does at {})",
                        printable(golden.golden->unsure));
    return blame(OddOneOut::kernel, lead, "kernel", "golden", compare(got_, golden));
  }

 private:
  Outcome run(const Case& test) {
    Implementation::Result result = implementation_.run(test);
    if (auto* const skip = std::get_if<Skip>(&result)) throw Skipped(std::move(*skip));
    return std::get<Outcome>(std::move(result));
  }

  /// Runs the case. A user's kernel must then show that this outcome is its only one.
  Finding take_outcome() {
    got_ = run(test_);
    if (on_outcome_) on_outcome_(test_, got_);
    granted_ = implementation_.leniencies(test_);
    verdict_.compared = test_.slice.value_or(got_.window).count;
    verdict_.offset_unchecked = got_.is_offset_assumed;
    if (!test_.user_kernel) return {};
    verdict_.observations = got_.observations;
    // No comparison can show whether `unfused` was needed, so it counts wherever it may have been.
    if (!got_.observations->unsure.empty()) verdict_.leniencies.insert(Leniency::unfused);
    return check_user_kernel(test_, *implementation_.info().device, got_);
  }

  /// The golden, if there is one, decides between the implementation and the reference.
  Finding against_the_reference(const StoredGolden& golden) {
    const Outcome reference = run_case(test_, reference_backend());
    narrow(got_, reference.window);
    verdict_.leniencies.merge(forgive(got_, reference, test_, granted_));
    const std::optional<Mismatch> reference_off = compare(reference, golden);
    const std::optional<Mismatch> got_off = compare(got_, reference);

    if (standing_ == Standing::foreign) {
      if (reference_off) {
        return blame(OddOneOut::unknown, "the reference differs from the golden", "reference",
                     "golden", reference_off);
      }
      return blame(OddOneOut::kernel, "it differs from the reference", "got", "reference", got_off);
    }
    if (!got_off) {
      return blame(OddOneOut::golden,
                   "the golden is the odd one out; the kernel and the reference agree", "reference",
                   "golden", reference_off);
    }
    const auto [odd_one_out, lead] = [&]() -> std::pair<OddOneOut, std::string_view> {
      if (golden.answer == nullptr)
        return {OddOneOut::unknown, "the kernel differs from the reference, and no golden decides"};
      if (!reference_off)
        return {OddOneOut::kernel,
                "the kernel is the odd one out; the reference and the golden agree"};
      if (!compare(got_, golden))
        return {OddOneOut::reference,
                "the reference is the odd one out; the kernel and the golden agree"};
      return {OddOneOut::unknown, "the kernel, the reference and the golden all differ"};
    }();
    return blame(odd_one_out, lead, "kernel", "reference", got_off);
  }

  /// The failure for a mismatch, or nothing if there is no mismatch.
  [[nodiscard]] Finding blame(OddOneOut odd_one_out, std::string_view lead,
                              std::string_view got_from, std::string_view wanted_from,
                              std::optional<Mismatch> mismatch) const {
    if (!mismatch) return {};
    add_origins(*mismatch, test_, got_.before);
    return mismatch_failure(odd_one_out, lead, got_from, wanted_from, *std::move(mismatch));
  }

  const Case& test_;
  Implementation& implementation_;
  Standing standing_;
  const GoldenSet& goldens_;
  const OnOutcome& on_outcome_;
  Verdict verdict_;
  Outcome got_;
  Leniencies granted_;
};

}  // namespace

std::optional<Failure> unusable(const StoredGolden& golden) {
  if (golden.answer != nullptr && golden.damage.empty()) return {};
  return Failure{.odd_one_out = OddOneOut::golden,
                 .problem = golden.answer == nullptr
                                ? "the golden is missing: `samebits golden update` writes it"
                                : "the golden is damaged: " + golden.damage,
                 .is_waivable = false};
}

Verdict judge(const Case& test, Implementation& implementation, const GoldenSet& goldens,
              const OnOutcome& on_outcome) {
  if (test.program) return judge_program_case(test, implementation.info(), goldens);
  return Judge(test, test.user_kernel ? implementation.for_user_kernels() : implementation, goldens,
               on_outcome)
      .verdict();
}

}  // namespace samebits
