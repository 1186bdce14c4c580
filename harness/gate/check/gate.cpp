#include "harness/gate/check/gate.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "harness/core/error.hpp"
#include "harness/core/interrupt.hpp"
#include "harness/core/machine.hpp"
#include "harness/core/text.hpp"

namespace samebits {
namespace {

struct WaiverMatches {
  std::map<std::string_view, const Waiver*> by_case;
  std::vector<std::string> unmatched;
};

/// Waivers are matched against every case, so that no filter or shard changes what one covers.
WaiverMatches match_waivers(std::span<const Waiver> waivers, std::span<const Case> cases) {
  const std::vector<std::string_view> names = names_of(cases);
  WaiverMatches matches;
  for (const Waiver& waiver : waivers) {
    const std::vector<std::size_t> positions = waiver.cases.select(names);
    if (positions.empty()) matches.unmatched.push_back(waiver.cases_text);
    for (const std::size_t i : positions) matches.by_case.emplace(names[i], &waiver);
  }
  return matches;
}

Failure inexact_failure(const Leniencies& needed) {
  const std::string names = join(needed, "; ", [](Leniency leniency) {
    return formatted("{} ({})", name_of(leniency), meaning_of(leniency));
  });
  return {.odd_one_out = OddOneOut::kernel, .problem = "it is not exact: " + names};
}

Verdict judge_repeatedly(const Case& test, Implementation& implementation, const GoldenSet& goldens,
                         const GateOptions& options) {
  const std::uint64_t repeats = options.repeats;
  Leniencies needed;
  const Stopwatch stopwatch;
  Verdict verdict;
  for (std::uint64_t run = 1; run <= repeats && verdict.status == Status::passed; ++run) {
    throw_if_interrupted();
    verdict = judge(test, implementation, goldens, run == 1 ? options.on_outcome : OnOutcome());
    needed.merge(verdict.leniencies);
    if (options.exact && !needed.empty()) {
      verdict.status = Status::failed;
      verdict.failure = inexact_failure(needed);
    }
    if (verdict.failure && run > 1) {
      verdict.failure->problem += formatted(" (intermittent: run {} of {})", run, repeats);
    }
  }
  verdict.leniencies = needed;
  verdict.seconds = stopwatch.seconds();
  return verdict;
}

}  // namespace

Gate::Gate(Selection selection)
    : selection_(std::move(selection)),
      all_(all_cases(selection_)),
      cases_(selected_cases(selection_, all_)),
      goldens_(goldens_for(selection_, cases_)) {}

void Gate::run(Implementation& implementation, const GateOptions& options) {
  const Stopwatch stopwatch;
  const WaiverMatches matches = match_waivers(options.waivers, all_);
  const auto& waivers = matches.by_case;
  unmatched_waivers_ = matches.unmatched;
  verdicts_.assign(cases_.size(), {});
  const auto run_one = [&](std::uint64_t index, unsigned) {
    Verdict& verdict = verdicts_[index];
    verdict = judge_repeatedly(cases_[index], implementation, goldens_, options);
    if (const auto waiver = waivers.find(cases_[index].name); waiver != waivers.end()) {
      apply_waiver(verdict, *waiver->second);
    }
    if (options.fail_fast && verdict.status == Status::failed) {
      throw CannotRun("stopped at the first failure");
    }
  };
  try {
    if (implementation.info().is_concurrent) {
      parallel_for(cases_.size(), run_one, options.on_progress);
    } else {
      for (std::size_t index = 0; index < cases_.size(); ++index) {
        run_one(index, 0);
        if (options.on_progress) options.on_progress(index + 1, cases_.size());
      }
    }
  } catch (const CannotRun& error) {
    why_incomplete_ = error.what();
  }

  std::erase_if(verdicts_, [](const Verdict& verdict) { return verdict.test == nullptr; });
  // Later cases may have finished on other threads. Without them every run reports the same.
  const auto failed = std::ranges::find(verdicts_, Status::failed, &Verdict::status);
  if (options.fail_fast && failed != verdicts_.end()) verdicts_.erase(failed + 1, verdicts_.end());
  seconds_ = stopwatch.seconds();
}

std::size_t Gate::count(Status status) const {
  return std::ranges::count(verdicts_, status, &Verdict::status);
}

std::uint64_t Gate::compared_elements() const {
  std::uint64_t elements = 0;
  for (const Verdict& verdict : verdicts_) elements += verdict.compared;
  return elements;
}

std::string Gate::why_inconclusive() const {
  if (!is_complete()) return why_incomplete_;
  const auto unrun = std::ranges::find_if(verdicts_, &Verdict::could_not_run);
  if (unrun != verdicts_.end()) return unrun->reason;
  if (count(Status::skipped) == cases_.size()) return "every case was skipped";
  return compared_elements() == 0 ? "no element was compared" : "";
}

bool Gate::passed() const {
  return is_complete() && count(Status::failed) == 0 && why_inconclusive().empty();
}

}  // namespace samebits
