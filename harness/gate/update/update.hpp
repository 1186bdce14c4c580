// The only code that writes goldens.
#pragma once

#include <string>
#include <vector>

#include "harness/gate/update/review.hpp"

namespace samebits {

struct UpdateRequest {
  Path folder;
  std::vector<std::string> filters;
  std::string reason;
  bool prune = false;  ///< remove orphans even if they may belong to a suite that is not loaded
  OnProgress on_progress;
};

struct Update {
  Review review;
  bool kept_orphans = false;

  /// Suites that wrote to the folder and were not loaded. The orphans may be theirs.
  std::vector<std::string> absent_suites;

  std::vector<std::string> written;  ///< file names
  std::vector<std::string> removed;
};

/// All or nothing. New files go beside the old ones under new names, one rename replaces the
/// manifest, and only then are the old files removed. Updates of one folder take turns.
Update update_goldens(const GoldenCases& golden_cases, const UpdateRequest& request);

}  // namespace samebits
