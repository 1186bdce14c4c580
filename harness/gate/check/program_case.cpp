#include "harness/gate/check/program_case.hpp"

#include <algorithm>
#include <mutex>

#include "harness/core/text.hpp"
#include "harness/emulator/emulator.hpp"
#include "harness/gate/check/judge.hpp"
#include "harness/gate/golden/comparison.hpp"
#include "harness/gate/user_kernels/programs.hpp"
#include "harness/programs/verdict/finding_report.hpp"
#include "harness/programs/verdict/program_report.hpp"

namespace samebits {
namespace {

// A program's golden is a row of u64: how many results came from the device, a digest of them all,
// a digest of standard output, and then one word for each of the first results.
constexpr std::uint64_t output_word = 5;
constexpr std::uint64_t leading_word = 9;

Outcome outcome_of_results(const RunSummary& summary) {
  Outcome outcome{.dtype = DType::u64};
  const auto add = [&](std::uint64_t word) { append_bits(outcome.bytes, DType::u64, word); };
  add(summary.results);
  std::ranges::for_each(summary.has_several_threads ? summary.in_any_order : summary.in_order, add);
  std::ranges::for_each(
      summary.output && summary.output->is_result ? key_of(*summary.output) : ResultKey(), add);
  if (!summary.has_several_threads) {
    for (const ResultKey& key : summary.leading) add(key[0]);
  }
  outcome.window = {.first = 0, .count = outcome.bytes.size() / sizeof(std::uint64_t)};
  outcome.shape = {outcome.window.count};
  return outcome;
}

std::string how_results_changed(const Outcome& got, const Golden* golden) {
  if (golden == nullptr || golden->answer.dtype != DType::u64 ||
      golden->elements.size() < leading_word * sizeof(std::uint64_t))
    return "its results are not the same";
  const auto now = elements_as<std::uint64_t>(std::span(got.bytes));
  const auto then = elements_as<std::uint64_t>(std::span(golden->elements));
  if (now[0] != then[0])
    return formatted("it has {} from the device, not {}", counted(now[0], "result"),
                     grouped(then[0]));
  if (std::ranges::equal(now.first(output_word), then.first(output_word)))
    return "the device gave the same results, but standard output changed";
  for (std::uint64_t i = leading_word; i < std::min(now.size(), then.size()); ++i) {
    if (now[i] != then[i])
      return formatted("result {} of {} is the first that changed", i - leading_word + 1,
                       grouped(now[0]));
  }
  return "a result from the device changed";
}

/// Programs may write the same files, so they take turns.
ProgramVerdict judge_alone(const ProgramRequest& request) {
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  return judge_program(request);
}

std::string findings_text(const ProgramVerdict& verdict) {
  return join(verdict.findings, "\n", [](const ProgramFinding& finding) {
    return formatted("{}\n{}", finding_headline(finding), trimmed(finding_details(finding)));
  });
}

std::string what_ran(const ProgramRequest& request, const ProgramVerdict& verdict) {
  const std::string gpus = join(verdict.gpus, ", ", [](const ProgramVerdict::GpuRuns& each) {
    return formatted("{} ({})", each.gpu->name, code_and_size(each));
  });
  std::string text =
      formatted("ran as {}, in {}. Not checked: {}", gpus, counted(request.orders, "order"),
                join(left_unchecked(request, verdict), ", "));
  if (verdict.has_several_threads) text += ", the order of several threads' results";
  for (const std::string& note : verdict.notes) text += "\n  Note: " + printable(note);
  return text;
}

}  // namespace

Verdict judge_program_case(const Case& test, const ImplementationInfo& implementation,
                           const GoldenSet& goldens) {
  Verdict verdict{.test = &test, .status = Status::skipped};
  if (implementation.name != "emulator") {
    verdict.reason = "only the emulator backend runs programs";
    return verdict;
  }
  const ProgramRequest& request = test.program->request;
  const ProgramVerdict judged = judge_alone(request);
  if (const std::string why = judged.why_inconclusive(); !why.empty()) {
    verdict.reason = formatted("{}: {}", test.subject(), why);
    verdict.could_not_run = true;
    return verdict;
  }
  verdict.program = std::make_shared<const Report>(
      Report{what_ran(request, judged), program_report(request, judged, {}).json});
  const RunSummary& summary = judged.gpus[0].summary;
  verdict.compared = summary.results + 1;  // with the exit status
  if (!judged.findings.empty()) {
    verdict.failure = {.odd_one_out = OddOneOut::kernel, .problem = findings_text(judged)};
  } else if (test.expects<held_to::Golden>()) {
    const StoredGolden golden = goldens.find(test.golden_key());
    const Outcome got = outcome_of_results(summary);
    verdict.failure = unusable(golden);
    if (!verdict.failure && compare(got, golden)) {
      verdict.failure = {
          .odd_one_out = OddOneOut::kernel,
          .problem = "it differs from its golden: " + how_results_changed(got, golden.golden)};
    }
  }
  verdict.status = verdict.failure ? Status::failed : Status::passed;
  return verdict;
}

Outcome record_program(const Case& test) {
  const ProgramVerdict judged = judge_alone(test.program->request);
  if (const std::string why = judged.why_inconclusive(); !why.empty())
    throw emulator::NotModelled("{}", why);
  if (!judged.findings.empty()) throw KernelFault("{}", finding_headline(judged.findings[0]));
  return outcome_of_results(judged.gpus[0].summary);
}

std::string program_remarks(std::span<const Verdict> verdicts) {
  return join(verdicts, "", [](const Verdict& verdict) {
    return verdict.program ? formatted("{} {}\n", verdict.test->name, verdict.program->text) : "";
  });
}

void add_program_remarks(Json& object, std::span<const Verdict> verdicts) {
  Json programs = Json::object();
  for (const Verdict& verdict : verdicts) {
    if (verdict.program) programs.set(verdict.test->name, verdict.program->json);
  }
  object.set("programs", programs);
}

}  // namespace samebits
