#include "harness/gate/check/conformance.hpp"

#include <algorithm>
#include <map>

#include "harness/core/format.hpp"
#include "harness/core/output/report.hpp"
#include "harness/core/text.hpp"

namespace samebits {
namespace {

bool needed_a_leniency(const Verdict& verdict) {
  return verdict.status == Status::passed && !verdict.leniencies.empty();
}

struct Conformance {
  std::uint64_t exact = 0;
  std::uint64_t lenient = 0;
  std::uint64_t failed = 0;
  std::uint64_t skipped = 0;
  std::uint64_t waived = 0;
  std::map<Leniency, std::uint64_t> leniencies;

  void add(const Verdict& verdict) {
    if (verdict.status == Status::failed) ++failed;
    if (verdict.status == Status::skipped) ++skipped;
    if (verdict.status == Status::waived) ++waived;
    if (verdict.status != Status::passed) return;
    ++(needed_a_leniency(verdict) ? lenient : exact);
    for (const Leniency leniency : verdict.leniencies) ++leniencies[leniency];
  }

  [[nodiscard]] Json leniencies_json() const {
    Json json = Json::object();
    for (const auto& [leniency, count] : leniencies) json.set(name_of(leniency), count);
    return json;
  }
};

struct ConformanceTable {
  std::map<std::pair<std::string_view, DType>, Conformance> cells;
  Conformance total;

  explicit ConformanceTable(std::span<const Verdict> verdicts) {
    for (const Verdict& verdict : verdicts) {
      cells[{verdict.test->subject(), verdict.test->call.dtype}].add(verdict);
      total.add(verdict);
    }
  }
};

}  // namespace

std::size_t count_lenient_passes(std::span<const Verdict> verdicts) {
  return std::ranges::count_if(verdicts, needed_a_leniency);
}

std::string conformance_table(std::span<const Verdict> verdicts) {
  const ConformanceTable counts(verdicts);
  std::vector<Row> rows{{"  op", "dtype", "exact", "within a rule", "failed", "skipped"}};
  for (const auto& [key, cell] : counts.cells) {
    if (cell.exact + cell.lenient + cell.failed + cell.waived == 0) continue;
    const std::string names =
        join(cell.leniencies, ", ", [](const auto& entry) { return name_of(entry.first); });
    rows.push_back({"  " + std::string(key.first), std::string(name_of(key.second)),
                    grouped(cell.exact),
                    grouped(cell.lenient) + (names.empty() ? "" : " (" + names + ")"),
                    grouped(cell.failed) +
                        (cell.waived == 0 ? "" : formatted(" (and {} waived)", cell.waived)),
                    grouped(cell.skipped)});
  }
  std::string text = rows.size() > 1 ? table(rows) : "";
  for (const auto& [leniency, count] : counts.total.leniencies) {
    text += formatted("Rule {} ({}): {}\n", name_of(leniency), meaning_of(leniency),
                      counted(count, "case"));
  }
  return text;
}

void add_conformance(Json& object, std::span<const Verdict> verdicts) {
  const ConformanceTable counts(verdicts);
  object.set("exact", counts.total.exact);
  object.set("within_rule", counts.total.lenient);
  object.set("rules", counts.total.leniencies_json());
  object.set("conformance", Json::list(counts.cells, [](const auto& entry) {
               const auto& [key, cell] = entry;
               return Json::object({{"op", key.first},
                                    {"dtype", name_of(key.second)},
                                    {"exact", cell.exact},
                                    {"within_rule", cell.lenient},
                                    {"failed", cell.failed},
                                    {"skipped", cell.skipped},
                                    {"waived", cell.waived},
                                    {"rules", cell.leniencies_json()}});
             }));
}

}  // namespace samebits
