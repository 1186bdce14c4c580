#include "harness/gate/update/golden_report.hpp"

#include <algorithm>
#include <array>
#include <map>

#include "harness/core/format.hpp"
#include "harness/core/text.hpp"
#include "harness/gate/check/kernel_report.hpp"
#include "harness/gate/compare/mismatch_report.hpp"

namespace samebits {
namespace {

constexpr std::array kinds{Change::Kind::changed, Change::Kind::added, Change::Kind::orphaned,
                           Change::Kind::damaged};

/// The most changes of one kind that the text shows for a group. --json has them all.
constexpr std::size_t max_changes_shown = 3;

using Group = std::map<Change::Kind, std::vector<const Change*>>;

/// The first three segments of a key: "op/rules/dtype".
std::string group_name(std::string_view key) {
  const std::vector<std::string_view> segments = split(key, '/');
  return printable(join(std::span(segments).first(3), "/"));
}

std::string change_text(const Change& change) {
  std::string text = formatted("  {:8} {}\n", name_of(change.kind), printable(change.key));
  const Mismatch& mismatch = change.mismatch;
  if (!mismatch.summary.empty()) text += formatted("{:11}{}\n", "", printable(mismatch.summary));
  if (mismatch.first.empty()) return text;
  return text +
         formatted("{:11}{}\n", "", describe(mismatch.first[0], mismatch.dtype, "new", "old"));
}

std::string group_text(const std::string& name, const Group& group) {
  std::string text =
      formatted("{}: {}\n", name, join(group, ", ", [](const auto& of_kind) {
                  return formatted("{} {}", grouped(of_kind.second.size()), name_of(of_kind.first));
                }));
  for (const auto& [kind, changes] : group) {
    const std::size_t shown = std::min(changes.size(), max_changes_shown);
    for (const Change* change : std::span(changes).first(shown)) text += change_text(*change);
    if (shown == changes.size()) continue;
    text += formatted("  {:8} and {} more\n", name_of(kind), grouped(changes.size() - shown));
  }
  return text;
}

Json change_json(const Change& change) {
  const std::vector<std::string_view> segments = split(change.key, '/');
  Json json = Json::object({{"kind", name_of(change.kind)},
                            {"key", change.key},
                            {"op", segments[0]},
                            {"rules", segments[1]},
                            {"dtype", segments[2]}});
  if (!change.mismatch.summary.empty()) json.set("difference", change.mismatch.summary);
  if (change.kind == Change::Kind::changed) add_mismatch(json, change.mismatch, "new", "old");
  return json;
}

}  // namespace

Report review_report(const Review& review) {
  std::map<std::string, Group> groups;
  for (const Change& change : review.changes) {
    groups[group_name(change.key)][change.kind].push_back(&change);
  }
  Report report{.json = Json::object()};
  for (const auto& [name, group] : groups) report.text += group_text(name, group);
  std::map<std::string, std::string> unsure;
  for (const auto& [key, golden] : review.fresh) {
    if (!golden.unsure.empty()) unsure.emplace(family_of(key).op, golden.unsure);
  }
  for (const auto& [kernel, places] : unsure) {
    report.text += formatted(
        "{}: a GPU may give other bits, since what ptxas does is unsure at {}\n", kernel, places);
  }
  for (const auto& [kernel, places] : review.float_atomics)
    report.text += float_atomics_remark(kernel, places);
  for (const auto& [kernel, why] : review.unrecordable)
    report.text +=
        formatted("{}: it cannot be recorded, so its goldens stay as they are\n", kernel);
  for (const Change::Kind kind : kinds) {
    report.text += formatted("{} {}, ", grouped(review.count(kind)), name_of(kind));
    report.json.set(name_of(kind), review.count(kind));
  }
  report.text += formatted("{} unchanged\n", grouped(review.unchanged()));
  report.json.set("unchanged", review.unchanged());
  report.json.set("changes", Json::list(review.changes, change_json));
  report.json.set("unsure", Json::list(unsure, [](const auto& kernel) {
                    return Json::object({{"kernel", kernel.first}, {"places", kernel.second}});
                  }));
  report.json.set(
      "float_atomics", Json::list(review.float_atomics, [](const auto& kernel) {
        return Json::object({{"kernel", kernel.first}, {"places", join(kernel.second, ", ")}});
      }));
  report.json.set(
      "unrecordable", Json::list(review.unrecordable, [](const auto& kernel) {
        return Json::object({{"kernel", kernel.first}, {"problem", kernel.second.problem}});
      }));
  return report;
}

Report update_report(const Update& update) {
  Report report = review_report(update.review);
  const bool kept = update.kept_orphans && update.review.count(Change::Kind::orphaned) > 0;
  if (kept) {
    report.text += formatted(
        "The orphans stay, since they may belong to a suite that was not loaded: {}. --prune "
        "removes them. It is needed once for a suite that has moved, or that an older manifest "
        "lists by its bare name\n",
        join(update.absent_suites, ", ", quote));
  }
  for (const std::string& name : update.written) report.text += "wrote " + printable(name) + '\n';
  for (const std::string& name : update.removed) report.text += "removed " + printable(name) + '\n';
  if (update.written.empty()) report.text += "There was nothing to write\n";
  report.json.set("kept_orphans", kept);
  report.json.set("written", Json::list(update.written));
  report.json.set("removed", Json::list(update.removed));
  return report;
}

Report verification_report(const Verification& verification) {
  std::string text;
  for (const std::string& problem : verification.problems) text += problem + '\n';
  for (const std::string& name : verification.leftovers) {
    text += formatted("{} is not in use, and the next update removes it\n", quote(name));
  }
  text +=
      formatted("{} in {}: {}\n", counted(verification.goldens, "golden"),
                counted(verification.files, "file"),
                verification.problems.empty() ? "the files, the manifest and the suites agree"
                                              : counted(verification.problems.size(), "problem"));
  return {.text = text,
          .json = Json::object({{"ok", verification.problems.empty()},
                                {"goldens", verification.goldens},
                                {"files", verification.files},
                                {"problems", Json::list(verification.problems)},
                                {"leftovers", Json::list(verification.leftovers)}})};
}

}  // namespace samebits
