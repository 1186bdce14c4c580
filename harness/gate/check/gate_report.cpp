#include "harness/gate/check/gate_report.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "harness/core/format.hpp"
#include "harness/core/text.hpp"
#include "harness/gate/check/conformance.hpp"
#include "harness/gate/check/kernel_report.hpp"
#include "harness/gate/check/program_case.hpp"
#include "harness/gate/compare/mismatch_report.hpp"
#include "harness/gate/user_kernels/kernel.hpp"

namespace samebits {
namespace {

/// One bug can fail thousands of cases. JSON and JUnit have them all.
constexpr std::size_t max_shown = 10;

std::string rerun_command(const GateRun& run, const Case& test) {
  const Selection& selection = run.gate.selection();
  std::vector<std::string> words = run.implementation.flags;
  if (words.empty()) return "";
  words.insert(words.begin(), {run.program, "check", test.name});
  if (run.exact) words.emplace_back("--exact");
  const auto add = [&](const char* flag, const std::string& value) {
    words.insert(words.end(), {flag, value});
  };
  if (test.tier != Tier::quick) add("--tier", std::string(name_of(test.tier)));
  for (const Path& suite : selection.suites) add("--suite", suite);
  if (selection.golden_folder) add("--golden", *selection.golden_folder);
  if (!selection.caps.empty())
    add("--caps", join(selection.caps, ",", [](std::int64_t cap) { return std::to_string(cap); }));
  return printable(join(words, " ", shell_word));
}

std::vector<const Verdict*> verdicts_where(const Gate& gate, auto condition) {
  std::vector<const Verdict*> chosen;
  for (const Verdict& verdict : gate.verdicts()) {
    if (condition(verdict)) chosen.push_back(&verdict);
  }
  return chosen;
}

std::vector<const Verdict*> with_status(const Gate& gate, Status status) {
  return verdicts_where(gate, [&](const Verdict& verdict) { return verdict.status == status; });
}

std::vector<const Verdict*> needlessly_waived(const Gate& gate) {
  return verdicts_where(gate,
                        [](const Verdict& verdict) { return verdict.passed_despite_waiver(); });
}

/// Whether the case would be held to a golden, had its suite's goldens covered it.
bool lacks_golden(const Gate& gate, const Case& test) {
  if (test.user_kernel) {
    return test.expects<held_to::Itself>() &&
           test.user_kernel->kernel->held_to == UserKernel::HeldTo::golden;
  }
  if (!test.expects<held_to::Golden>()) return test.expects<held_to::Reference>();
  return gate.goldens().find(test.golden_key()).answer == nullptr;
}

std::size_t passed_without_golden(const Gate& gate) {
  if (gate.selection().exported) return 0;
  return std::ranges::count_if(gate.verdicts(), [&](const Verdict& verdict) {
    return verdict.status == Status::passed && lacks_golden(gate, *verdict.test);
  });
}

std::size_t passed_without_offset(const Gate& gate) {
  return std::ranges::count_if(gate.verdicts(), [](const Verdict& verdict) {
    return verdict.status == Status::passed && verdict.offset_unchecked;
  });
}

std::size_t passed_from_binary(const Gate& gate) {
  return std::ranges::count_if(gate.verdicts(), [](const Verdict& verdict) {
    return verdict.status == Status::passed && verdict.test->is_from_binary();
  });
}

bool misses_own_goldens(const Gate& gate) {
  return !gate.selection().suites.empty() && !gate.selection().golden_folder &&
         std::ranges::any_of(gate.verdicts(), [&](const Verdict& verdict) {
           return verdict.failure && verdict.failure->odd_one_out == OddOneOut::golden &&
                  gate.goldens().find(verdict.test->golden_key()).answer == nullptr;
         });
}

std::string listed(const std::vector<const Verdict*>& verdicts, const std::string& label,
                   auto details) {
  std::string text;
  for (const Verdict* verdict : std::span(verdicts).first(std::min(verdicts.size(), max_shown))) {
    text += formatted("{} {}\n", label, verdict->test->name);
    const std::string lines = details(*verdict);
    for (const std::string_view line : split(lines, '\n')) text += formatted("  {}\n", line);
    text += '\n';
  }
  if (verdicts.size() <= max_shown) return text;
  return text + formatted("{} and {} more; --json and --junit list them all\n\n", label,
                          grouped(verdicts.size() - max_shown));
}

std::string counts_by_op(const Gate& gate) {
  std::map<std::string_view, std::map<Status, std::uint64_t>> counts;
  for (const Verdict& verdict : gate.verdicts()) ++counts[verdict.test->subject()][verdict.status];
  std::vector<Row> rows;
  for (auto& [op, count] : counts) {
    Row& row = rows.emplace_back(Row{"  " + std::string(op)});
    row.push_back(formatted("{:>6} passed", grouped(count[Status::passed])));
    if (count[Status::failed] > 0) row.push_back(grouped(count[Status::failed]) + " failed");
  }
  return table(rows);
}

/// Leniencies are granted only to foreign code.
bool judges_foreign_code(const GateRun& run) {
  return run.implementation.standing == Standing::foreign ||
         std::ranges::any_of(run.gate.cases(),
                             [](const Case& test) { return test.user_kernel || test.program; });
}

std::map<std::string_view, std::uint64_t> skip_reasons(const Gate& gate) {
  std::map<std::string_view, std::uint64_t> counts;
  for (const Verdict* verdict : with_status(gate, Status::skipped)) ++counts[verdict->reason];
  return counts;
}

std::string skips_text(const Gate& gate) {
  std::string text;
  std::size_t shown = 0;
  for (const auto& [reason, count] : skip_reasons(gate)) {
    if (++shown > max_shown) return text + "Skipped for other reasons too; --json lists them\n";
    text += formatted("Skipped because {}: {}\n", printable(reason), counted(count, "case"));
  }
  return text;
}

std::string dump_text(const Dump& dump, const Gate& gate) {
  const std::string text =
      formatted("Wrote {} under {}", counted(dump.files(), "output"), quote_path(dump.folder()));
  if (dump.files() >= gate.cases().size()) return text + '\n';
  return text + formatted("; {} gave none, as a refusal, a recording, a fault or a skip does\n",
                          counted(gate.cases().size() - dump.files(), "case"));
}

std::string conclusion(const GateRun& run, Palette palette) {
  const Gate& gate = run.gate;
  const std::size_t inexact = count_lenient_passes(gate.verdicts());
  const std::string how =
      judges_foreign_code(run)
          ? formatted(" ({} exact, {} within a named rule)",
                      grouped(gate.count(Status::passed) - inexact), grouped(inexact))
          : "";
  std::string verdict = palette.caution(
      gate.is_complete() && gate.compared_elements() == 0 ? "NOTHING CHECKED" : "INCOMPLETE");
  if (gate.count(Status::failed) > 0) verdict = palette.bad("FAILED");
  if (gate.passed()) verdict = palette.good("PASSED");
  std::string text = formatted(
      "{}: {} passed{}, {} failed, {} skipped", verdict, grouped(gate.count(Status::passed)), how,
      grouped(gate.count(Status::failed)), grouped(gate.count(Status::skipped)));
  if (const std::size_t waived = gate.count(Status::waived))
    text += ", " + grouped(waived) + " waived";
  text += formatted(" in {:.1f} s\n", gate.seconds());
  if (gate.is_complete()) return text;
  return text + formatted("The run is incomplete ({}): {} did not run\n", gate.why_incomplete(),
                          counted(gate.cases().size() - gate.verdicts().size(), "case"));
}

std::vector<Row> setup_rows(const GateRun& run) {
  const Gate& gate = run.gate;
  const Selection& selection = gate.selection();
  std::vector<Row> rows{{"backend", run.implementation.description}};
  if (std::ranges::any_of(gate.cases(),
                          [](const Case& test) { return test.expects<held_to::Golden>(); })) {
    const std::optional<Path>& folder = gate.goldens().folder();
    rows.push_back(
        {"goldens", folder ? printable(folder->native()) : "the digests in this executable"});
  }
  const Shard shard = selection.shard;
  rows.push_back(
      {"cases",
       formatted("{} of the {}{}", grouped(gate.cases().size()),
                 selection.exported ? "export" : formatted("{} tier", name_of(selection.tier)),
                 shard.count == 1 ? "" : formatted(", shard {}/{}", shard.number, shard.count))});
  return rows;
}

std::string gate_text(const GateRun& run, Palette palette) {
  const Gate& gate = run.gate;
  const auto reason = [](const Verdict& verdict) { return printable(verdict.reason); };
  std::string text =
      listed(with_status(gate, Status::failed), palette.bad("FAIL"), [&](const Verdict& verdict) {
        return failure_details(run, *verdict.test, verdict.failure.value_or(Failure{}));
      });
  text += listed(with_status(gate, Status::waived), palette.caution("WAIVED"), reason);
  text += listed(needlessly_waived(gate), palette.caution("PASSED DESPITE A WAIVER"), reason);

  text += table(setup_rows(run));
  text += judges_foreign_code(run) ? conformance_table(gate.verdicts()) : counts_by_op(gate);
  if (const std::size_t count = passed_without_golden(gate)) {
    text += formatted("Held only to the reference or to reruns, for lack of a golden: {}\n",
                      counted(count, "case"));
  }
  if (const std::size_t count = passed_without_offset(gate)) {
    text += formatted("The offset afterwards was not reported, and so not checked: {}\n",
                      counted(count, "case"));
  }
  if (const std::size_t count = passed_from_binary(gate)) {
    text += formatted("Held to results from binary, which the emulator gave and no GPU: {}\n",
                      counted(count, "case"));
  }
  if (misses_own_goldens(gate))
    text += "Goldens are missing. If the suite has its own, --golden names their folder\n";
  for (const std::string& filter : gate.unmatched_waivers())
    text += formatted("The waiver for {} matches no case\n", quote(filter));
  text += kernel_remarks(gate.verdicts()) + program_remarks(gate.verdicts());
  if (run.dump != nullptr) text += dump_text(*run.dump, gate);
  return text + skips_text(gate) + conclusion(run, palette);
}

Json verdict_json(const GateRun& run, const Verdict& verdict) {
  Json json = Json::object({{"case", verdict.test->name}});
  if (!verdict.reason.empty()) json.set("reason", verdict.reason);
  if (!verdict.failure) return json;
  const Failure& failure = *verdict.failure;
  json.set("odd_one_out", name_of(failure.odd_one_out));
  json.set("problem", failure.problem);
  add_mismatch(json, failure.mismatch, failure.got_from, failure.wanted_from);
  json.set("rerun", Json::unless_empty(rerun_command(run, *verdict.test)));
  return json;
}

Json gate_json(const GateRun& run) {
  const Gate& gate = run.gate;
  const auto list = [&](const std::vector<const Verdict*>& verdicts) {
    return Json::list(verdicts,
                      [&](const Verdict* verdict) { return verdict_json(run, *verdict); });
  };
  const std::optional<Path>& folder = gate.goldens().folder();
  Json skips = Json::object();
  for (const auto& [reason, count] : skip_reasons(gate)) skips.set(reason, count);
  Json json = Json::object({
      {"passed", gate.count(Status::passed)},
      {"failed", gate.count(Status::failed)},
      {"skipped", gate.count(Status::skipped)},
      {"waived", gate.count(Status::waived)},
      {"selected", gate.cases().size()},
      {"compared_elements", gate.compared_elements()},
      {"offset_unchecked", passed_without_offset(gate)},
      {"without_golden", passed_without_golden(gate)},
      {"from_binary", passed_from_binary(gate)},
      {"complete", gate.is_complete()},
      {"stopped_by", gate.is_complete() ? Json() : Json(gate.why_incomplete())},
      {"backend", run.implementation.name},
      {"hardware", run.implementation.is_hardware()},
      {"device", device_json(run.implementation.device)},
      {"tier", name_of(gate.selection().tier)},
      {"golden_folder", folder ? Json(folder->native()) : Json()},
      {"seconds", std::round(gate.seconds() * 1000) / 1000},
      {"failures", list(with_status(gate, Status::failed))},
      {"waived_failures", list(with_status(gate, Status::waived))},
      {"passed_despite_waiver", list(needlessly_waived(gate))},
      {"unmatched_waivers", Json::list(gate.unmatched_waivers())},
      {"skip_reasons", skips},
  });
  add_conformance(json, gate.verdicts());
  add_kernel_remarks(json, gate.verdicts());
  add_program_remarks(json, gate.verdicts());
  if (run.dump != nullptr) json.set("dumped", run.dump->files());
  return json;
}

}  // namespace

Report gate_report(const GateRun& run, Palette palette) {
  return {.text = gate_text(run, palette), .json = gate_json(run)};
}

std::string failure_details(const GateRun& run, const Case& test, const Failure& failure) {
  std::string text = failure.problem + '\n';
  for (const WrongElement& element : failure.mismatch.first) {
    text += describe(element, failure.mismatch.dtype, failure.got_from, failure.wanted_from) + '\n';
  }
  const std::string command = rerun_command(run, test);
  return command.empty() ? std::string(trimmed(text)) : text + "rerun: " + command;
}

Json device_json(const Device* device) {
  if (device == nullptr) return {};
  const DeviceInfo& info = device->info();
  if (!info.cap) return Json::object({{"name", info.name}});
  return Json::object({{"name", info.name},
                       {"uuid", info.uuid},
                       {"capability", info.capability},
                       {"driver", info.driver},
                       {"multiprocessors", info.multiprocessors},
                       {"cap", info.cap}});
}

}  // namespace samebits
