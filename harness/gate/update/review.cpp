#include "harness/gate/update/review.hpp"

#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include "harness/core/interrupt.hpp"
#include "harness/core/text.hpp"
#include "harness/gate/cases/execution.hpp"
#include "harness/gate/cases/filter.hpp"
#include "harness/gate/check/invariance.hpp"
#include "harness/gate/golden/comparison.hpp"
#include "harness/gate/user_kernels/expansion.hpp"

namespace samebits {
namespace {

std::optional<Change> change_of(const Case& test, const Outcome& fresh,
                                const StoredGolden& stored) {
  using enum Change::Kind;
  const std::string& key = test.golden_key();
  if (stored.answer == nullptr) return Change{added, key};
  if (auto mismatch = compare(fresh, stored)) {
    add_origins(*mismatch, test, fresh.before);
    return Change{changed, key, *mismatch};
  }
  if (!stored.damage.empty()) return Change{damaged, key, {.summary = stored.damage}};
  return std::nullopt;
}

}  // namespace

GoldenCases::GoldenCases(std::vector<Suite> loaded)
    : suites(std::move(loaded)), cases(expand_with_kernels(suites)) {
  std::erase_if(cases, [](const Case& test) { return !test.expects<held_to::Golden>(); });
}

std::set<std::string> select_keys(const GoldenCases& golden_cases, const Manifest& manifest,
                                  std::span<const std::string> filters) {
  std::vector<std::string_view> names = names_of(golden_cases.cases);
  std::vector<std::string_view> keys;
  keys.reserve(names.size() + manifest.answers.size());
  for (const Case& test : golden_cases.cases) keys.push_back(test.golden_key());
  for (const auto& [key, answer] : manifest.answers) {
    names.push_back(key);
    keys.push_back(key);
  }
  if (keys.empty()) throw CannotRun("the suites have no case with a golden");
  if (filters.empty()) return {keys.begin(), keys.end()};

  std::set<std::string> selected;
  for (const std::string& text : filters) {
    const std::vector<std::size_t> positions = Filter(text).select(names);
    if (positions.empty()) throw CannotRun("the filter {} selects no golden", quote(text));
    for (const std::size_t position : positions) selected.emplace(keys[position]);
  }
  return selected;
}

std::string_view name_of(Change::Kind kind) {
  constexpr std::array names{"changed", "added", "orphaned", "damaged"};
  return names.at(static_cast<std::size_t>(kind));
}

std::size_t Review::count(Change::Kind kind) const {
  return std::ranges::count(changes, kind, &Change::kind);
}

std::size_t Review::unchanged() const {
  return fresh.size() + count(Change::Kind::orphaned) - changes.size();
}

Review review(const GoldenCases& golden_cases, const std::set<std::string>& keys,
              const GoldenSet& stored, const OnProgress& on_progress) {
  // Cases that share a key share its answer, which the gate then checks, so one of them will do.
  // A user's kernel has yet to show that it has one answer, so its other cases run too.
  Review result;
  std::vector<const Case*> asked;
  std::vector<const Case*> twins;
  for (const Case& test : golden_cases.cases) {
    if (!keys.contains(test.golden_key())) continue;
    if (result.fresh.try_emplace(test.golden_key()).second) {
      asked.push_back(&test);
    } else if (test.user_kernel) {
      twins.push_back(&test);
    }
  }
  parallel_for(twins.size(), [&](std::uint64_t index, unsigned) {
    throw_if_interrupted();
    record_user_kernel(*twins[index]);
  });

  std::vector<std::optional<Change>> changes(asked.size());
  const auto answer = [&](std::uint64_t index, unsigned) {
    throw_if_interrupted();
    const std::string& key = asked[index]->golden_key();
    const Case& test = *asked[index];
    const Outcome outcome =
        test.user_kernel ? record_user_kernel(test) : run_case(test, reference_backend());
    result.fresh.at(key) = golden_of(outcome);
    changes[index] = change_of(test, outcome, stored.find(key));
  };
  parallel_for(asked.size(), answer, on_progress);

  for (const std::optional<Change>& change : changes) {
    if (change) result.changes.push_back(*change);
  }
  for (const std::string& key : keys) {
    if (!result.fresh.contains(key)) result.changes.push_back({Change::Kind::orphaned, key});
  }
  std::ranges::sort(result.changes, {}, &Change::key);
  return result;
}

Review diff_goldens(const GoldenCases& golden_cases, const Path& folder,
                    std::span<const std::string> filters, const OnProgress& on_progress) {
  GoldenSet stored;
  if (exists(folder)) {
    const FolderLock lock(folder, FolderLock::Mode::read);
    stored = read_if_present(folder);
  }
  return review(golden_cases, select_keys(golden_cases, stored.manifest(), filters), stored,
                on_progress);
}

GoldenSet read_if_present(const Path& folder) {
  return exists(folder / manifest_name) ? GoldenSet::read(folder) : GoldenSet();
}

}  // namespace samebits
