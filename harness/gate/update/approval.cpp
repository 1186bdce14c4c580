#include "harness/gate/update/approval.hpp"

#include <algorithm>

#include "harness/core/text.hpp"
#include "harness/gate/cases/recorded.hpp"

namespace samebits {

void require_recordings_reproduced(std::string_view op, std::span<const Case> recordings) {
  for (const Case& test : recordings) {
    if (test.subject() != op) continue;
    const auto& recording = std::get<Recording>(test.expected);
    if (const auto problem = contradiction_by_reference(test, recording)) {
      throw BadInput("nothing was written, because the reference contradicts {}, from {}: {}",
                     test.name, printable(recording.gpu), *problem);
    }
  }
}

std::optional<std::string> approve_revision(std::string_view op, int revision,
                                            const Manifest& manifest, const Review& review,
                                            std::string_view reason) {
  const int recorded = manifest.revision_of(op);
  if (recorded > revision) {
    throw BadInput("the goldens of {} are of revision {}, and this samebits has only revision {}",
                   op, recorded, revision);
  }
  const auto replaced = std::ranges::find_if(review.changes, [&](const Change& change) {
    return change.kind == Change::Kind::changed && family_of(change.key).op == op;
  });
  const bool replaces = replaced != review.changes.end();
  const bool is_raised = revision > recorded;
  reason = trimmed(reason);

  if (replaces && (reason.empty() || !is_raised)) {
    std::vector<std::string> needs;
    if (reason.empty()) needs.emplace_back("--reason");
    if (!is_raised) needs.push_back(formatted("a revision of {} above {}", op, recorded));
    throw BadInput(
        "nothing was written: replacing the answer of {} needs {}. `samebits golden diff` shows "
        "every change",
        printable(replaced->key), join(needs, " and "));
  }
  if (!is_raised) return std::nullopt;
  if (!reason.empty()) return printable(join(split(reason, '\n'), " ", trimmed));
  return recorded == 0 ? "first answers" : "no answer in this folder changed";
}

}  // namespace samebits
