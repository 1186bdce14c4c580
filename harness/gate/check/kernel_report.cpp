#include "harness/gate/check/kernel_report.hpp"

#include <algorithm>

#include "harness/core/text.hpp"
#include "harness/gate/user_kernels/kernel.hpp"
#include "harness/gate/user_kernels/observations.hpp"

namespace samebits {
namespace {

/// Of cases, and of the lines that one printed. JSON has them all.
constexpr std::size_t max_listed = 10;

using PlacesByKernel = std::map<std::string, std::set<std::string>>;

struct Remarks {
  std::vector<const Verdict*> printing;
  std::vector<const Verdict*> partly_stored;
  std::uint64_t races_unchecked = 0;
  std::map<std::string, std::set<unsigned>> unexecuted;
  PlacesByKernel unsure;
  PlacesByKernel inferred;
  PlacesByKernel float_atomics;

  explicit Remarks(std::span<const Verdict> verdicts) {
    Coverage coverage;
    for (const Verdict& verdict : verdicts) {
      if (!verdict.observations) continue;
      const Observations& seen = *verdict.observations;
      coverage.add(seen.coverage);
      if (!seen.printed.empty()) printing.push_back(&verdict);
      if (verdict.status != Status::passed) continue;
      if (!seen.stored) ++races_unchecked;
      if (seen.unstored_elements > 0) partly_stored.push_back(&verdict);
      const std::string& kernel = verdict.test->user_kernel->kernel->name;
      for (const std::string& place : seen.unsure) unsure[kernel].insert(place);
      for (const std::string& place : seen.inferred) inferred[kernel].insert(place);
      for (const std::string& place : seen.float_atomics) float_atomics[kernel].insert(place);
    }
    unexecuted = coverage.unexecuted_lines();
  }
};

template <class Item>
std::string first_few(const std::vector<Item>& items, std::string_view noun, auto describe) {
  const std::size_t shown = std::min(items.size(), max_listed);
  std::string text = join(std::span(items).first(shown), "", describe);
  if (shown == items.size()) return text;
  return text + formatted("  and {}, which --json lists\n", counted(items.size() - shown, noun));
}

std::string printed_text(const Verdict* verdict) {
  return formatted("Printed by {}:\n", verdict->test->name) +
         first_few(split_lines(trimmed(verdict->observations->printed)), "more line",
                   [](std::string_view line) { return "  " + printable(line) + '\n'; });
}

}  // namespace

std::string float_atomics_remark(std::string_view kernel, const std::set<std::string>& places) {
  return formatted("Float atomics of {} at {}: only the orders that were tried agreed\n", kernel,
                   join(places, ", "));
}

std::string kernel_remarks(std::span<const Verdict> verdicts) {
  const Remarks remarks(verdicts);
  std::string text = first_few(remarks.printing, "more case", printed_text);
  for (const auto& [kernel, places] : remarks.unsure)
    text += formatted("What ptxas does to {} is unsure at {}\n", kernel, join(places, ", "));
  for (const auto& [kernel, places] : remarks.inferred)
    text += formatted("No recording confirms the matrix products of {} at {}\n", kernel,
                      join(places, ", "));
  for (const auto& [kernel, places] : remarks.float_atomics)
    text += float_atomics_remark(kernel, places);
  for (const auto& [file, lines] : remarks.unexecuted)
    text += formatted("No case executed {}:{}\n", printable(file), line_ranges(lines));
  text += first_few(remarks.partly_stored, "more case", [](const Verdict* verdict) {
    return formatted("Never stored, so compared as they began: {} of {} in {}\n",
                     grouped(verdict->observations->unstored_elements),
                     counted(verdict->compared, "element"), verdict->test->name);
  });
  if (remarks.races_unchecked == 0) return text;
  return text + formatted("Not checked for races, nor for outputs that are never stored: {}\n",
                          counted(remarks.races_unchecked, "case"));
}

void add_kernel_remarks(Json& object, std::span<const Verdict> verdicts) {
  const Remarks remarks(verdicts);
  object.set("races_unchecked", remarks.races_unchecked);
  object.set("unexecuted", Json::list(remarks.unexecuted, [](const auto& file) {
               return Json::object({{"file", file.first}, {"lines", Json::list(file.second)}});
             }));
  object.set("unstored", Json::list(remarks.partly_stored, [](const Verdict* verdict) {
               return Json::object({{"case", verdict->test->name},
                                    {"elements", verdict->observations->unstored_elements}});
             }));
  const auto with_places = [](const auto& kernel) {
    return Json::object({{"kernel", kernel.first}, {"places", join(kernel.second, ", ")}});
  };
  object.set("unsure", Json::list(remarks.unsure, with_places));
  object.set("inferred", Json::list(remarks.inferred, with_places));
  object.set("float_atomics", Json::list(remarks.float_atomics, with_places));
  object.set("printed", Json::list(remarks.printing, [](const Verdict* verdict) {
               return Json::object(
                   {{"case", verdict->test->name}, {"text", verdict->observations->printed}});
             }));
}

}  // namespace samebits
