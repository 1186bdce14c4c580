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

/// The cases of some suites, in both tiers, that expect a golden.
struct GoldenCases {
  explicit GoldenCases(std::vector<Suite> loaded);

  std::vector<Suite> suites;
  std::vector<Case> cases;
};

/// The keys that filters select, through the names of cases or as orphans; all of them if there
/// are no filters. Throws CannotRun if a filter selects nothing.
std::set<std::string> select_keys(const GoldenCases& golden_cases, const Manifest& manifest,
                                  std::span<const std::string> filters);

struct Change {
  enum class Kind { changed, added, orphaned, damaged };

  Kind kind;
  std::string key;
  Mismatch mismatch;  ///< of a changed golden; `got` is the new element
};

std::string_view name_of(Change::Kind kind);

/// A user's kernel that has no one answer, or that cannot be run. Its goldens stay as they are.
struct Unrecordable {
  std::string problem;
  bool could_not_run;  ///< the emulator or the machine is at fault, not the kernel
};

struct Review {
  Goldens fresh;                ///< every selected golden that a suite calls for
  std::vector<Change> changes;  ///< sorted by key
  std::map<std::string, Unrecordable, std::less<>> unrecordable;  ///< by the kernel's name
  std::map<std::string, std::set<std::string>>
      float_atomics;  ///< likewise, the places of those that ran

  [[nodiscard]] std::size_t count(Change::Kind kind) const;
  [[nodiscard]] std::size_t unchanged() const;

  // These are about the kernels that are `unrecordable`.
  [[nodiscard]] bool is_a_kernel_at_fault() const;
  [[nodiscard]] std::string why_unrecordable() const;
};

/// One kernel that cannot be recorded does not stop the others, but this throws BadInput or
/// CannotRun if none of the selected goldens can be recorded.
Review review(const GoldenCases& golden_cases, const std::set<std::string>& keys,
              const GoldenSet& stored, const OnProgress& on_progress = {});

/// What an update with these filters would do.
Review diff_goldens(const GoldenCases& golden_cases, const Path& folder,
                    std::span<const std::string> filters, const OnProgress& on_progress = {});

/// Reads a golden folder. One without a manifest holds no goldens yet.
GoldenSet read_if_present(const Path& folder);

}  // namespace samebits
