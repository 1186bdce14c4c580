#include "harness/gate/check/selection.hpp"

#include <algorithm>
#include <iterator>
#include <set>

#include "harness/gate/cases/recordings.hpp"
#include "harness/gate/ports/exported.hpp"
#include "harness/gate/user_kernels/expansion.hpp"

namespace samebits {
namespace {

std::optional<Path> folder_of(const Selection& selection) {
  return selection.golden_folder ? selection.golden_folder : checkout_golden_folder();
}

std::vector<Case> recordings_for(const Selection& selection) {
  const bool has_own_suites = !selection.suites.empty();
  const std::optional<Path> folder =
      has_own_suites ? selection.golden_folder : folder_of(selection);
  std::vector<Case> cases;
  const auto append = [&](auto in_folder, auto built_in) {
    std::optional<std::vector<Case>> found = folder ? in_folder(*folder) : std::nullopt;
    if (!found && !has_own_suites) found = built_in();
    if (found) std::ranges::move(*found, std::back_inserter(cases));
  };
  append(recordings_in, built_in_recordings);
  append(binary_results_in, built_in_binary_results);
  return cases;
}

/// A case at a cap that no suite lists may have no golden. It is then held to the reference, or if
/// it has no op, to itself.
void drop_unwritten_goldens(std::vector<Case>& cases, std::span<const Suite> suites) {
  std::set<std::string> written;
  for (const Case& test : expand_with_kernels(suites)) {
    if (test.expects<held_to::Golden>()) written.insert(test.golden_key());
  }
  for (Case& test : cases) {
    if (!test.expects<held_to::Golden>() || written.contains(test.golden_key())) continue;
    if (test.has_op()) {
      test.expected = held_to::Reference{};
    } else {
      test.expected = held_to::Itself{};
    }
  }
}

}  // namespace

std::vector<Case> all_cases(const Selection& selection) {
  if (selection.exported) return exported_cases(*selection.exported);
  const std::vector<Suite> suites = load_suites(selection.suites);
  std::vector<Case> cases = expand_with_kernels(suites, selection.caps);
  if (!selection.caps.empty()) drop_unwritten_goldens(cases, suites);
  std::ranges::move(recordings_for(selection), std::back_inserter(cases));
  return cases;
}

std::vector<Case> selected_cases(const Selection& selection, std::span<const Case> all) {
  return take_shard(select_cases(all, selection.tier, selection.filters), selection.shard);
}

GoldenSet goldens_for(const Selection& selection, std::span<const Case> cases) {
  if (selection.exported) return {};
  const std::optional<Path> folder = folder_of(selection);
  if (!folder) return GoldenSet::built_in();
  std::set<Family> families;
  for (const Case& test : cases) {
    if (test.expects<held_to::Golden>()) families.insert(family_of(test.golden_key()));
  }
  const FolderLock lock(*folder, FolderLock::Mode::read);
  return GoldenSet::read(*folder, families);
}

}  // namespace samebits
