#include "harness/gate/check/judge.hpp"

#include <utility>

#include "harness/core/error.hpp"
#include "harness/core/text.hpp"
#include "harness/gate/compare/recorded.hpp"

namespace samebits {
namespace {

using Finding = std::optional<Failure>;

bool runs_kernels(const Backend& backend) { return !backend.is_reference(); }

Finding judge_refusal(const Case& test, const Backend& backend) {
  try {
    run_case(test, backend);
  } catch (const BadInput& error) {
    if (lowercase(error.what()).find(lowercase(test.refusal)) != std::string::npos) return {};
    return Failure{.odd_one_out = OddOneOut::reference,
                   .problem = formatted("the refusal should say {}, but says: {}",
                                        quote(test.refusal), error.what())};
  }
  return Failure{.odd_one_out = OddOneOut::reference,
                 .problem = formatted("the call should be refused with {}, but is accepted",
                                      quote(test.refusal))};
}

Finding judge_recording(const Case& test, const Recording& recording, const Backend& backend) {
  const auto by_reference = contradiction(test, recording, reference_backend());
  const auto by_kernel =
      runs_kernels(backend) ? contradiction(test, recording, backend) : by_reference;
  const auto failure = [&](OddOneOut odd_one_out, std::string_view who, const std::string& how) {
    return Failure{
        .odd_one_out = odd_one_out,
        .problem = formatted("{} a recording from {} ({}): {}", who, printable(recording.gpu),
                             printable(recording.source), how)};
  };
  if (!by_reference) {
    return by_kernel ? failure(OddOneOut::kernel, "the kernel contradicts", *by_kernel) : Finding();
  }
  if (!by_kernel) return failure(OddOneOut::reference, "the reference contradicts", *by_reference);
  if (!runs_kernels(backend)) {
    return failure(OddOneOut::unknown, "the reference contradicts", *by_reference);
  }
  return failure(by_kernel == by_reference ? OddOneOut::recording : OddOneOut::unknown,
                 "the kernel and the reference both contradict", *by_reference);
}

/// The golden is the tie-breaker between the kernel and the reference.
Finding judge_answer(const Case& test, const Backend& backend, const Expectation& expected) {
  const Outcome reference = run_case(test, reference_backend());
  const std::optional<Mismatch> reference_off = compare(reference, expected);
  if (!runs_kernels(backend)) {
    if (!reference_off) return {};
    return mismatch_failure(OddOneOut::unknown,
                            "the reference differs from the golden, and no kernel ran", "reference",
                            "golden", *reference_off);
  }

  const Outcome kernel = run_case(test, backend);
  const std::optional<Mismatch> kernel_off = compare(kernel, reference);
  if (!kernel_off) {
    if (!reference_off) return {};
    return mismatch_failure(OddOneOut::golden,
                            "the golden is the odd one out; the kernel and the reference agree",
                            "reference", "golden", *reference_off);
  }
  const auto blame = [&](OddOneOut odd_one_out, std::string_view lead) {
    return mismatch_failure(odd_one_out, lead, "kernel", "reference", *kernel_off);
  };
  if (expected.answer == nullptr) {
    return blame(OddOneOut::unknown,
                 "the kernel differs from the reference, and no golden decides");
  }
  if (!reference_off) {
    return blame(OddOneOut::kernel,
                 "the kernel is the odd one out; the reference and the golden agree");
  }
  if (!compare(kernel, expected)) {
    return blame(OddOneOut::reference,
                 "the reference is the odd one out; the kernel and the golden agree");
  }
  return blame(OddOneOut::unknown, "the kernel, the reference and the golden all differ");
}

Finding find_failure(const Case& test, const Backend& backend, const GoldenSet& goldens) {
  if (!test.refusal.empty()) return judge_refusal(test, backend);
  if (test.recording) return judge_recording(test, *test.recording, backend);
  if (test.golden_key.empty()) return judge_answer(test, backend, {});

  const Expectation expected = goldens.expect(test.golden_key);
  if (Finding failure = unusable_golden(expected)) return failure;
  return judge_answer(test, backend, expected);
}

}  // namespace

Failure mismatch_failure(OddOneOut odd_one_out, std::string_view lead, std::string_view got_from,
                         std::string_view wanted_from, Mismatch mismatch) {
  return {.odd_one_out = odd_one_out,
          .problem = formatted("{}: {}", lead, mismatch.summary),
          .got_from = got_from,
          .wanted_from = wanted_from,
          .mismatch = std::move(mismatch)};
}

std::optional<Failure> unusable_golden(const Expectation& expected) {
  if (expected.answer != nullptr && expected.damage.empty()) return {};
  return Failure{.odd_one_out = OddOneOut::golden,
                 .problem = expected.answer == nullptr
                                ? "the golden is missing: `samebits golden update` writes it"
                                : "the golden is damaged: " + expected.damage,
                 .is_waivable = false};
}

Verdict judge(const Case& test, const Backend& backend, const GoldenSet& goldens) {
  if (test.has_only_the_reference() && !runs_kernels(backend))
    return skipped(test, "it has no golden at this cap, and the reference cannot check itself");
  if (!covers(backend, test))
    return skipped(test, formatted("{} has no kernel for the op or its strides", backend.name()));
  Verdict verdict{.test = &test};
  try {
    verdict.failure = find_failure(test, backend, goldens);
  } catch (const KernelFault& fault) {
    verdict.failure = {.odd_one_out = OddOneOut::kernel,
                       .problem = formatted("the kernel faulted: {}", fault.what())};
  } catch (const BadInput& error) {
    verdict.failure = {.problem = formatted("the call was refused: {}", error.what())};
  }
  if (verdict.failure) verdict.status = Status::failed;
  return verdict;
}

}  // namespace samebits
