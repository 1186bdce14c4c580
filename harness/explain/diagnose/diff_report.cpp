#include "harness/explain/diagnose/diff_report.hpp"

#include <algorithm>
#include <map>

#include "harness/core/format.hpp"
#include "harness/core/gpus.hpp"
#include "harness/core/text.hpp"
#include "harness/explain/diagnose/identify_report.hpp"

namespace samebits {
namespace {

constexpr std::array side_names{"left", "right"};
constexpr std::size_t most_described = 20;

std::string_view meaning_of(std::string_view cause) {
  static const std::map<std::string_view, std::string_view> meanings{
      {"equal", "every bit is the same"},
      {"dtype", "the dtypes differ"},
      {"shape", "the shapes differ"},
      {"signed-zero", "only the signs of zeros differ"},
      {"nan-payload", "the values are the same, but NaNs differ in their bits"},
      {"rounding", "the differences are of the size that another order of operations leaves"},
      {"unwritten", "where they differ, one side holds only a fill value"},
      {"bit-flip", "a few elements differ, each in one bit"},
      {"grid-cap", "both are correct draws, at different caps"},
      {"offset", "both are correct draws, from different offsets"},
      {"seed", "both are correct draws, from different seeds"},
      {"rules", "both are correct draws, under different rules"},
      {"unknown", "no known pattern fits"}};
  return meanings.at(cause);
}

struct UlpBin {
  std::uint64_t from;
  std::uint64_t to;
  std::uint64_t count;
};

std::vector<UlpBin> ulp_bins(const Differences& found) {
  std::vector<UlpBin> bins;
  for (std::size_t width = 0; width < found.by_ulp.size(); ++width) {
    const std::uint64_t from = width == 0 ? 0 : std::uint64_t{1} << (width - 1);
    if (found.by_ulp[width] > 0)
      bins.push_back({from, width == 0 ? 0 : from + (from - 1), found.by_ulp[width]});
  }
  return bins;
}

std::string ulp_text(const Differences& found) {
  constexpr std::size_t most_bins = 8;
  std::vector<UlpBin> bins = ulp_bins(found);
  for (; bins.size() > most_bins; bins.erase(bins.begin()))
    bins[1] = {bins[0].from, bins[1].to, bins[0].count + bins[1].count};
  std::vector<Row> rows{{"  ulp apart", "elements"}};
  for (const auto& [from, to, count] : bins)
    rows.push_back(
        {"  " + grouped(from) + (to > from ? " to " + grouped(to) : ""), grouped(count)});
  if (const std::uint64_t nans = found.both_nan + found.one_nan)
    rows.push_back({"  NaN", grouped(nans)});
  return table(rows);
}

std::string hint_of(const TensorDiff& diff) {
  if (const std::string dtypes = diff.sides[0].dtype + diff.sides[1].dtype;
      dtypes == "u16bf16" || dtypes == "bf16u16")
    return "--dtype bf16 reads uint16 as bf16";
  if (diff.explanation && !diff.explanation->sides[0] && !diff.explanation->sides[1])
    return std::string(why_nothing_fits);
  if (diff.explanation || diff.cause != "unknown" || !diff.differences) return "";
  // Two draws that differ in their cap part where the smaller wave ends.
  const auto cap = static_cast<std::int64_t>(diff.differences->first[0].index / wave_of(1));
  if (diff.differences->first[0].index != wave_of(cap) || gpus_with({&cap, 1}).empty()) return "";
  return formatted(
      "they part where the first wave of {} ends. If they are random draws, --op and --seed can "
      "prove it",
      caps_text({&cap, 1}));
}

std::string provenance_text(const Explanation& explanation) {
  std::string text;
  for (std::size_t side = 0; side < 2; ++side) {
    const std::optional<Provenance>& found = explanation.sides[side];
    text +=
        formatted("  the {} is {}\n", side_names[side],
                  found ? formatted("{} with seed {} and offset {}, at {}", found->rules->name,
                                    found->state.seed, found->state.offset, caps_text(found->caps))
                        : "no draw of that call that was tried");
  }
  return text;
}

Json diff_side_json(const TensorDiff& diff, std::size_t side) {
  Json json = Json::object(
      {{"dtype", diff.sides[side].dtype}, {"shape", Json::list(diff.sides[side].shape)}});
  if (const auto draw = diff.explanation.value_or(Explanation{}).sides[side]) {
    json.set("draw", Json::object({{"rules", draw->rules->name},
                                   {"seed", draw->state.seed},
                                   {"offset", draw->state.offset},
                                   {"caps", Json::list(draw->caps)},
                                   {"gpus", Json::list(gpus_with(draw->caps))}}));
  }
  return json;
}

Json tensor_diff_json(const TensorDiff& diff) {
  const Differences found = diff.differences.value_or(Differences{});
  return Json::object({{"key", Json::unless_empty(diff.key)},
                       {"equal", diff.is_equal()},
                       {"cause", diff.cause},
                       {"mismatches", diff.differences ? Json(found.count) : Json()},
                       {"first_index", found.count > 0 ? Json(found.first[0].index) : Json()},
                       {"last_index", found.count > 0 ? Json(found.last_index) : Json()},
                       {"largest_ulp", found.largest_ulp},
                       {"ulp_histogram", Json::list(ulp_bins(found),
                                                    [](const UlpBin& bin) {
                                                      return Json::object(
                                                          {{"from", bin.from},
                                                           {"to", bin.to},
                                                           {"elements", bin.count}});
                                                    })},
                       {"nan_mismatches", found.both_nan + found.one_nan},
                       {"hint", Json::unless_empty(hint_of(diff))},
                       {"left", diff_side_json(diff, 0)},
                       {"right", diff_side_json(diff, 1)}});
}

/// The keys of the first pair that differs, with the totals of all.
Json file_diff_json(const FileDiff& found) {
  Json json = found.unequal.empty() ? Json::object({{"first_index", Json()}})
                                    : tensor_diff_json(found.unequal[0]);
  const bool is_equal = !found.differs() && found.unreadable.empty();
  std::uint64_t mismatches = 0;
  Json unequal = Json::list();
  for (const TensorDiff& diff : found.unequal) {
    mismatches += diff.differences ? diff.differences->count : 0;
    if (!diff.is_equal()) unequal.push(tensor_diff_json(diff));
  }
  json.set("equal", is_equal);
  if (found.unequal.size() != 1) json.set("mismatches", mismatches);
  if (found.unequal.empty())
    json.set("cause", is_equal ? "equal" : found.differs() ? "shape" : "unknown");
  json.set("compared", found.compared);
  json.set("tensors", unequal);
  json.set("only_left", Json::list(found.only_in[0]));
  json.set("only_right", Json::list(found.only_in[1]));
  json.set("unreadable", Json::list(found.unreadable));
  return json;
}

}  // namespace

std::string diff_summary(const FileDiff& found) {
  const auto unequal =
      static_cast<std::uint64_t>(std::ranges::count(found.unequal, false, &TensorDiff::is_equal));
  const std::size_t unmatched = found.only_in[0].size() + found.only_in[1].size();
  return formatted("{} compared, {} different{}", counted(found.compared, "tensor"),
                   grouped(unequal),
                   unmatched > 0 ? formatted(", {} on one side only", grouped(unmatched)) : "");
}

std::string tensor_diff_text(const TensorDiff& diff) {
  const auto layout = [&](std::size_t side) {
    return formatted("{} {}", printable(diff.sides[side].dtype), to_text(diff.sides[side].shape));
  };
  std::string text = formatted("{}{}: {}\n", diff.key.empty() ? "" : printable(diff.key) + ": ",
                               diff.cause, meaning_of(diff.cause));
  const std::string hint = hint_of(diff).empty() ? "" : "  hint: " + hint_of(diff) + '\n';
  if (!diff.differences) return text + formatted("  {} against {}\n{}", layout(0), layout(1), hint);
  const Differences& found = *diff.differences;
  if (found.count == 0) return text + formatted("  {}\n", layout(0));
  if (diff.explanation) text += provenance_text(*diff.explanation);
  text += formatted("  {}: {} differ{}; they part at element {}, and the last is {}\n", layout(0),
                    counted(found.count, "element"), found.count == 1 ? "s" : "",
                    grouped(found.first[0].index), grouped(found.last_index));
  std::vector<Row> rows{{"  index", "left", "", "right", ""}};
  for (const WrongElement& element : found.first) {
    rows.push_back({"  " + std::to_string(element.index), value_text(element.got, diff.dtype),
                    hex_text(element.got, diff.dtype), value_text(element.wanted, diff.dtype),
                    hex_text(element.wanted, diff.dtype)});
  }
  return text + table(rows) + ulp_text(found) + hint;
}

std::string unmatched_text(const FileDiff& found) {
  std::string text;
  for (std::size_t side = 0; side < 2; ++side) {
    const std::span keys(found.only_in[side]);
    if (keys.empty()) continue;
    text += formatted("only on the {}: {}{}\n", side_names[side],
                      join(keys.first(std::min(keys.size(), most_described)), ", ", printable),
                      keys.size() > most_described ? ", ..." : "");
  }
  return text;
}

Report diff_report(const FileDiff& found) {
  const std::span all(found.unequal);
  std::string text = join(all.first(std::min(all.size(), most_described)), "", tensor_diff_text) +
                     unmatched_text(found);
  if (all.size() > most_described) text += "--json describes the others.\n";
  if (found.compared != 1 || all.empty()) text += diff_summary(found) + ".\n";
  return {.text = text, .json = file_diff_json(found)};
}

}  // namespace samebits
