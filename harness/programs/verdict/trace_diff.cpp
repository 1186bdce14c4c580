#include "harness/programs/verdict/trace_diff.hpp"

#include "harness/core/format.hpp"
#include "harness/core/text.hpp"
#include "harness/programs/step_kinds.hpp"
#include "harness/programs/verdict/finding_report.hpp"

namespace samebits {
namespace {

/// Why a trace cannot show that two runs are equal, or the empty text.
std::string flaw_of(const RecordedRun& run) {
  if (run.trace.is_cut()) return "is cut after " + counted(run.trace.size(), "step");
  for (const std::string_view kind : {step_kind::refusal, step_kind::fault, step_kind::race}) {
    if (run.summary.has(kind)) return formatted("has a {}, so its results mean nothing", kind);
  }
  const std::string_view status = run.summary.exit ? fact(run.summary.exit->facts, "status") : "";
  if (!status.empty() && status != successful_exit)
    return "is of a command that " + printable(status);
  return run.summary.results + run.summary.launches == 0 ? "has nothing to compare" : "";
}

std::string describe_trace(const RecordedRun& run) {
  const TraceFacts& about = run.trace.about();
  std::string text = formatted("{}, {}", counted(run.trace.size(), "step"),
                               counted(run.summary.results, "result"));
  if (about.contains("gpu")) text += "; as " + printable(run_label(about));
  if (fact(about, "hardware") == "false") text += "; no GPU ran";
  const std::string flaw = flaw_of(run);
  return flaw.empty() ? text : formatted("{}; it {}", text, flaw);
}

}  // namespace

TraceDiff diff_traces(const Path& a, const Path& b) {
  RecordedRun first(a);
  RecordedRun second(b);
  return diff_runs(first, second, {a, b});
}

TraceDiff diff_runs(RecordedRun& a, RecordedRun& b, const std::array<std::string, 2>& names) {
  const std::array runs{&a, &b};
  TraceDiff diff;
  auto& [text, json] = diff.report;
  std::vector<Row> rows;
  Json traces = Json::list();
  for (std::size_t side = 0; side < runs.size(); ++side) {
    const RecordedRun& run = *runs[side];
    rows.push_back({printable(names[side]), describe_trace(run)});
    traces.push(Json::object({{"file", names[side]},
                              {"steps", run.trace.size()},
                              {"results", run.summary.results},
                              {"cut", run.trace.is_cut()}}));
    if (const std::string flaw = flaw_of(run); !flaw.empty() && diff.why_inconclusive.empty())
      diff.why_inconclusive = formatted("{} {}", quote(names[side]), flaw);
  }
  text = table(rows);
  const bool in_any_order = a.summary.has_several_threads || b.summary.has_several_threads;
  if (in_any_order)
    text += "Several threads or processes had results, so their order was not compared.\n";
  if (a.summary.output && b.summary.output &&
      !(a.summary.output->is_result && b.summary.output->is_result))
    text += "Standard output was not compared.\n";
  if (a.summary.results + b.summary.results == 0)
    text += "No result came from the device, so what the kernels wrote was not compared.\n";

  const std::optional<Divergence> divergence = find_divergence(a, b);
  diff.differs = divergence.has_value();
  if (diff.differs) diff.why_inconclusive.clear();
  json = Json::object({{"equal", !diff.differs && diff.why_inconclusive.empty()},
                       {"traces", traces},
                       {"any_order", in_any_order},
                       {"first_difference", Json()}});
  if (!divergence) {
    text +=
        diff.why_inconclusive.empty() ? "The results are equal.\n" : "No difference was found.\n";
    return diff;
  }

  ProgramFinding finding = finding_of_divergence(*divergence, a.trace.about(), b.trace.about());
  finding.runs = {names[0], names[1]};
  const TraceStep* const step =
      divergence->origin ? &(*divergence->origin)[0].step : divergence->result();
  Json first = finding_json(finding);
  first.set("step", step != nullptr ? Json(step->number) : Json());
  first.set("name", step != nullptr ? Json(step->name) : Json());
  json.set("first_difference", first);
  text += formatted("First difference: {}\n", finding_headline(finding));
  const std::string details = finding_details(finding);
  for (const std::string_view line : split(trimmed(details), '\n'))
    text += formatted("  {}\n", line);
  return diff;
}

}  // namespace samebits
