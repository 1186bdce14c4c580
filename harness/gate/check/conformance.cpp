#include "harness/gate/check/conformance.hpp"

#include <algorithm>
#include <map>

#include "harness/core/format.hpp"
#include "harness/core/output/report.hpp"
#include "harness/core/text.hpp"

namespace samebits {
namespace {

bool is_within_a_rule(const Verdict& verdict) {
  return verdict.status == Status::passed && !verdict.leniencies.empty();
}

struct Conformance {
  std::uint64_t exact = 0;
  std::uint64_t within_rule = 0;
  std::uint64_t failed = 0;
  std::uint64_t skipped = 0;
  std::uint64_t waived = 0;
  std::map<Leniency, std::uint64_t> rules;

  void add(const Verdict& verdict) {
    if (verdict.status == Status::failed) ++failed;
    if (verdict.status == Status::skipped) ++skipped;
    if (verdict.status == Status::waived) ++waived;
    if (verdict.status != Status::passed) return;
    ++(is_within_a_rule(verdict) ? within_rule : exact);
    for (const Leniency rule : verdict.leniencies) ++rules[rule];
  }

  [[nodiscard]] Json rules_json() const {
    Json json = Json::object();
    for (const auto& [rule, count] : rules) json.set(name_of(rule), count);
    return json;
  }
};

struct ConformanceTable {
  std::map<std::pair<std::string_view, DType>, Conformance> cells;
  Conformance total;

  explicit ConformanceTable(std::span<const Verdict> verdicts) {
    for (const Verdict& verdict : verdicts) {
      cells[{verdict.test->call.op->name, verdict.test->call.dtype}].add(verdict);
      total.add(verdict);
    }
  }
};

}  // namespace

std::size_t count_within_a_rule(std::span<const Verdict> verdicts) {
  return std::ranges::count_if(verdicts, is_within_a_rule);
}

std::string conformance_table(std::span<const Verdict> verdicts) {
  const ConformanceTable counts(verdicts);
  std::vector<Row> rows{{"  op", "dtype", "exact", "within a rule", "failed", "skipped"}};
  for (const auto& [key, cell] : counts.cells) {
    if (cell.exact + cell.within_rule + cell.failed + cell.waived == 0) continue;
    const std::string rules =
        join(cell.rules, ", ", [](const auto& rule) { return name_of(rule.first); });
    rows.push_back({"  " + std::string(key.first), std::string(name_of(key.second)),
                    grouped(cell.exact),
                    grouped(cell.within_rule) + (rules.empty() ? "" : " (" + rules + ")"),
                    grouped(cell.failed) +
                        (cell.waived == 0 ? "" : formatted(" (and {} waived)", cell.waived)),
                    grouped(cell.skipped)});
  }
  std::string text = rows.size() > 1 ? table(rows) : "";
  for (const auto& [rule, count] : counts.total.rules) {
    text +=
        formatted("Rule {} ({}): {}\n", name_of(rule), meaning_of(rule), counted(count, "case"));
  }
  return text;
}

void add_conformance(Json& object, std::span<const Verdict> verdicts) {
  const ConformanceTable counts(verdicts);
  object.set("exact", counts.total.exact);
  object.set("within_rule", counts.total.within_rule);
  object.set("rules", counts.total.rules_json());
  object.set("conformance", Json::list(counts.cells, [](const auto& entry) {
               const auto& [key, cell] = entry;
               return Json::object({{"op", key.first},
                                    {"dtype", name_of(key.second)},
                                    {"exact", cell.exact},
                                    {"within_rule", cell.within_rule},
                                    {"failed", cell.failed},
                                    {"skipped", cell.skipped},
                                    {"waived", cell.waived},
                                    {"rules", cell.rules_json()}});
             }));
}

}  // namespace samebits
