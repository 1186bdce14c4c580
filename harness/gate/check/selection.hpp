// From what a user asks for to the cases that run and the goldens that they are held to.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "harness/gate/cases/case.hpp"
#include "harness/gate/cases/filter.hpp"
#include "harness/gate/golden/golden_set.hpp"

namespace samebits {

struct Selection {
  std::vector<Path> suites;           ///< none means the built-in ones, and the recordings
  std::optional<Path> golden_folder;  ///< none means the checkout's, or else the built-in digests
  Tier tier = Tier::quick;
  std::vector<std::string> filters;
  std::vector<std::int64_t> caps;  ///< in place of each sweep's own
  Shard shard;
  std::optional<Path> exported;  ///< a folder of exported cases, in place of suites and goldens
};

/// The cases of both tiers, before any filter.
std::vector<Case> all_cases(const Selection& selection);

/// The cases of the tier, the filters and the shard. Throws CannotRun if there are none.
std::vector<Case> selected_cases(const Selection& selection, std::span<const Case> all);

GoldenSet goldens_for(const Selection& selection, std::span<const Case> cases);

}  // namespace samebits
