#include "harness/gate/update/review.hpp"

#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include "harness/core/interrupt.hpp"
#include "harness/core/text.hpp"
#include "harness/emulator/emulator.hpp"
#include "harness/gate/cases/execution.hpp"
#include "harness/gate/cases/filter.hpp"
#include "harness/gate/check/program_case.hpp"
#include "harness/gate/check/user_kernel_case.hpp"
#include "harness/gate/golden/comparison.hpp"
#include "harness/gate/user_kernels/expansion.hpp"
#include "harness/gate/user_kernels/observations.hpp"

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

struct Answered {
  Golden golden;
  std::optional<Change> change;
  std::optional<Unrecordable> unrecordable;
  std::set<std::string> float_atomics;
};

Answered answer(const Case& test, const GoldenSet& stored) {
  const auto answered = [&](const Outcome& outcome) {
    return Answered{golden_of(outcome), change_of(test, outcome, stored.find(test.golden_key()))};
  };
  if (!test.user_kernel && !test.program) return answered(run_case(test, reference_backend()));
  const auto refused = [&](std::string_view how, const Error& error, bool could_not_run) {
    return Answered{.unrecordable = Unrecordable{
                        formatted("{} {}: {}", test.name, how, error.what()), could_not_run}};
  };
  try {
    if (test.program) return answered(record_program(test));
    const Outcome outcome = record_user_kernel(test);
    Answered result = answered(outcome);
    result.golden.unsure = join(outcome.observations->unsure, ", ");
    result.float_atomics = outcome.observations->float_atomics;
    return result;
  } catch (const KernelFault& fault) {
    return refused("has no one answer to record", fault, false);
  } catch (const BadInput& error) {
    return refused("cannot be recorded", error, false);
  } catch (const emulator::NotModelled& refusal) {
    return refused("cannot be recorded", refusal, true);
  }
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

bool Review::is_a_kernel_at_fault() const {
  return std::ranges::any_of(unrecordable,
                             [](const auto& kernel) { return !kernel.second.could_not_run; });
}

std::string Review::why_unrecordable() const {
  return join(unrecordable, "\n", [](const auto& kernel) { return kernel.second.problem; });
}

Review review(const GoldenCases& golden_cases, const std::set<std::string>& keys,
              const GoldenSet& stored, const OnProgress& on_progress) {
  // Cases that share a key share its answer, which the gate then checks, so one of them will do.
  // A user's kernel has yet to show that it has one answer, so its other cases run too.
  std::set<std::string_view> wanted;
  std::vector<const Case*> asked;
  for (const Case& test : golden_cases.cases) {
    if (!keys.contains(test.golden_key())) continue;
    if (wanted.insert(test.golden_key()).second || test.user_kernel) asked.push_back(&test);
  }
  std::vector<Answered> answers(asked.size());
  const auto ask = [&](std::uint64_t index, unsigned) {
    throw_if_interrupted();
    answers[index] = answer(*asked[index], stored);
  };
  parallel_for(asked.size(), ask, on_progress);

  Review result;
  for (std::size_t i = 0; i < asked.size(); ++i) {
    if (const auto& why = answers[i].unrecordable)
      result.unrecordable.emplace(asked[i]->subject(), *why);
  }
  for (std::size_t i = 0; i < asked.size(); ++i) {
    if (result.unrecordable.contains(asked[i]->subject())) continue;
    auto& [golden, change, unrecordable, float_atomics] = answers[i];
    if (!float_atomics.empty())
      result.float_atomics[std::string(asked[i]->subject())].merge(float_atomics);
    if (result.fresh.try_emplace(asked[i]->golden_key(), std::move(golden)).second && change)
      result.changes.push_back(*change);
  }
  if (result.fresh.empty() && !result.unrecordable.empty()) {
    if (result.is_a_kernel_at_fault()) throw BadInput("{}", result.why_unrecordable());
    throw CannotRun("{}", result.why_unrecordable());
  }
  for (const std::string& key : keys) {
    if (!wanted.contains(key) && !result.unrecordable.contains(family_of(key).op))
      result.changes.push_back({Change::Kind::orphaned, key});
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
