// Compares two saved traces, for `samebits diff`.
#pragma once

#include <string>

#include "harness/core/output/report.hpp"
#include "harness/programs/verdict/recorded_run.hpp"

namespace samebits {

struct TraceDiff {
  Report report;
  bool differs = false;

  /// Why traces without a difference are not known to be equal, as when one is cut. Or empty.
  std::string why_inconclusive;
};

/// Throws BadInput for a file that is not a good trace.
TraceDiff diff_traces(const Path& a, const Path& b);

/// The names are for the report.
TraceDiff diff_runs(RecordedRun& a, RecordedRun& b, const std::array<std::string, 2>& names);

}  // namespace samebits
