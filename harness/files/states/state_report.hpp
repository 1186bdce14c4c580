// The reports of `state show`, `state convert` and `state compare`.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "harness/core/output/report.hpp"
#include "harness/files/states/ranks.hpp"

namespace samebits {

Report states_report(std::span<const FoundState> states);

struct RankFindings {
  std::size_t ranks = 0;
  SeedGroups groups;
  std::optional<std::vector<Resumption>> bad_resumptions;  ///< nothing if they were not looked for

  [[nodiscard]] bool is_clean() const {
    return groups.shared_streams.empty() && (!bad_resumptions || bad_resumptions->empty());
  }
};

Report ranks_report(const RankFindings& findings);

}  // namespace samebits
