// The gate: judges the selected cases, on all cores if the implementation allows that, and says
// whether the run as a whole passes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "harness/core/parallel.hpp"
#include "harness/gate/check/judge.hpp"
#include "harness/gate/check/selection.hpp"
#include "harness/gate/check/verdict.hpp"
#include "harness/gate/check/waivers.hpp"

namespace samebits {

struct GateOptions {
  std::uint64_t repeats = 1;
  bool fail_fast = false;
  bool exact = false;  ///< a case that needs a leniency fails
  std::vector<Waiver> waivers;
  OnProgress on_progress;
  OnOutcome on_outcome;
};

class Gate {
 public:
  /// Loads the cases and their goldens. Throws BadInput, or CannotRun if no case is selected.
  explicit Gate(Selection selection);

  /// Ctrl-C, a failure under `fail_fast` and a backend that breaks down all end the run early.
  void run(Implementation& implementation, const GateOptions& options = {});

  [[nodiscard]] const Selection& selection() const { return selection_; }
  [[nodiscard]] const std::vector<Case>& cases() const { return cases_; }
  [[nodiscard]] const GoldenSet& goldens() const { return goldens_; }

  /// The verdicts of the cases that ran, in the order of the cases.
  [[nodiscard]] const std::vector<Verdict>& verdicts() const { return verdicts_; }
  [[nodiscard]] std::size_t count(Status status) const;
  [[nodiscard]] std::uint64_t compared_elements() const;
  [[nodiscard]] double seconds() const { return seconds_; }

  /// The filters of the waivers that match no case of any tier.
  [[nodiscard]] const std::vector<std::string>& unmatched_waivers() const {
    return unmatched_waivers_;
  }

  [[nodiscard]] bool is_complete() const { return verdicts_.size() == cases_.size(); }
  [[nodiscard]] const std::string& why_incomplete() const { return why_incomplete_; }

  /// Why the run cannot pass even without a failure: it is incomplete, it skipped a case that it
  /// should have run, or it compared no element. Otherwise empty.
  [[nodiscard]] std::string why_inconclusive() const;

  [[nodiscard]] bool passed() const;

 private:
  Selection selection_;
  std::vector<Case> all_;
  std::vector<Case> cases_;
  GoldenSet goldens_;
  std::vector<Verdict> verdicts_;
  std::vector<std::string> unmatched_waivers_;
  std::string why_incomplete_;
  double seconds_ = 0;
};

}  // namespace samebits
