// Compares what the reference answers today with what a golden folder holds. Nothing here writes.
#pragma once

#include <cstddef>
#include <map>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "harness/core/parallel.hpp"
#include "harness/gate/cases/suite.hpp"
#include "harness/gate/compare/mismatch.hpp"
#include "harness/gate/golden/golden_set.hpp"

namespace samebits {

/// The goldens that some suites call for, in both tiers.
struct Questions {
  explicit Questions(std::span<const Suite> suites);

  std::set<std::string> suite_names;
  std::vector<Case> cases;  ///< only those that have a golden
};

/// The keys that filters select, through the names of cases or as orphans; all of them if there
/// are no filters. Throws CannotRun if a filter selects nothing.
std::set<std::string> select_keys(const Questions& questions, const Manifest& manifest,
                                  std::span<const std::string> filters);

struct Change {
  enum class Kind { changed, added, orphaned, damaged };

  Kind kind;
  std::string key;
  Mismatch mismatch;  ///< of a changed golden; `got` is the new element
};

std::string_view name_of(Change::Kind kind);

struct Review {
  Goldens fresh;                ///< every selected golden that a suite calls for
  std::vector<Change> changes;  ///< sorted by key

  /// Suites that wrote to the folder and were not loaded. The orphans may be theirs.
  std::vector<std::string> absent_suites;

  [[nodiscard]] std::size_t count(Change::Kind kind) const;
  [[nodiscard]] std::size_t unchanged() const;
};

Review review(const Questions& questions, const std::set<std::string>& keys,
              const GoldenSet& stored, const OnProgress& on_progress = {});

/// What an update with these filters would do.
Review diff_goldens(const Questions& questions, const Path& folder,
                    std::span<const std::string> filters, const OnProgress& on_progress = {});

/// A folder without a manifest holds no goldens yet.
GoldenSet read_if_present(const Path& folder);

}  // namespace samebits
