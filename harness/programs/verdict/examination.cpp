#include "harness/programs/verdict/examination.hpp"

#include <algorithm>
#include <fstream>

#include "harness/core/format.hpp"
#include "harness/core/text.hpp"
#include "harness/programs/step_kinds.hpp"

namespace samebits {
namespace {

/// The first line of standard output that differs, or the part of it around the difference.
std::vector<Row> differing_line(const Path& a, const Path& b) {
  constexpr std::size_t context = 40;
  std::array files{std::ifstream(a, std::ios::binary), std::ifstream(b, std::ios::binary)};
  std::string common;
  std::uint64_t line = 1;
  while (files[0].peek() == files[1].peek()) {
    const int letter = files[0].get();
    if (letter != files[1].get() || letter == std::ifstream::traits_type::eof()) return {};
    if (common.size() == context) common.erase(0, 1);
    common += static_cast<char>(letter);
    if (letter != '\n') continue;
    common.clear();
    ++line;
  }
  Row row{formatted("  line {}", line)};
  for (std::ifstream& file : files) {
    std::array<char, context> rest{};
    file.get(rest.data(), rest.size());
    row.push_back(printable(common + rest.data()));
  }
  return {row};
}

bool is_about_output(const Divergence& found) {
  return found.result() != nullptr && found.result()->kind == step_kind::output;
}

ProgramFinding finding_of_reruns(FinishedRun& run, FinishedRun& rerun) {
  const std::string label = run_label(run.about());
  ProgramFinding finding{
      .kind = ProgramFinding::Kind::differs_by_itself,
      .problem = "the program differs by itself, on the same GPU and in the same order",
      .runs = {label, "the same again"},
      .divergence = find_divergence(*run.recorded, *rerun.recorded)};
  if (!finding.divergence) return finding;
  if (is_about_output(*finding.divergence)) {
    finding.problem += ", but only in its standard output; --ignore-stdout leaves that out";
    finding.rows = differing_line(run.output(), rerun.output());
    return finding;
  }
  finding.problem +=
      "\nIt may use the clock, a random seed, an address, a file or the timing of its threads";
  if (const auto& origin = finding.divergence->origin)
    finding.problem += "\nThe first launch that it changes is of " + (*origin)[0].step.name;
  return finding;
}

std::optional<ElementDifferences> saved_differences(
    const std::array<std::shared_ptr<FinishedRun>, 2>& reruns, const StepOutput& a,
    const StepOutput& b) {
  const TraceStep::Output output = a.output();
  if (output.digest.empty() || b.output().digest.empty()) return std::nullopt;
  const DType plain = output.bytes % 4 == 0 ? DType::u32 : DType::u8;
  return compare_saved_outputs(reruns[0]->folder / output.digest,
                               reruns[1]->folder / b.output().digest,
                               find_dtype(output.dtype).value_or(plain));
}

/// Whether the order of its atomics and the poison could both explain how the origin differs.
bool needs_orders_told_from_poison(const ProgramFinding& finding, const TraceStep& origin) {
  using enum ProgramFinding::Kind;
  return (origin.facts.contains("atomic") || origin.facts.contains("float_atomic")) &&
         std::ranges::count(std::array{float_atomic, atomic_order, unwritten_memory},
                            finding.kind) > 0;
}

/// Repeats each run in other orders that have its poison, until the origin's output changes. One
/// shuffle is not enough, since a launch of two blocks has only two orders.
Follows tell_order_from_poison(const std::array<FinishedRun*, 2>& runs,
                               const std::array<StepOutput, 2>& origin, ProgramRunner& runner,
                               std::uint64_t& reruns) {
  constexpr unsigned max_tries = 6;
  const auto poison_in = [&](std::size_t side) { return poison_of(runs[side]->settings.schedule); };
  if (poison_in(0) == poison_in(1)) return Follows::order;
  const auto can_be_saved = [](const StepOutput& side) {
    return !side.output().digest.empty() && side.output().name != printed_output;
  };
  if (!std::ranges::all_of(origin, can_be_saved)) return Follows::either;
  for (unsigned order = 0, tries = 0; order < max_orders && tries < max_tries; ++order) {
    const auto schedule = static_cast<Schedule>(order);
    const std::size_t side = poison_of(schedule) == poison_in(0) ? 0 : 1;
    RunSettings settings = runs[side]->settings;
    if (poison_of(schedule) != poison_in(side) || schedule == settings.schedule) continue;
    settings.schedule = schedule;
    settings.saved_digests = origin[side].output().digest;
    ++tries;
    ++reruns;
    if (!exists(runner.run(settings)->folder / settings.saved_digests)) return Follows::order;
  }
  return Follows::poison;
}

/// Whichever cause a difference between orders seems to have, a race would explain it too.
void look_for_race(ProgramFinding& finding, const FinishedRun& run, ProgramRunner& runner) {
  RunSettings settings = run.settings;
  settings.suspect = suspect_named(finding.kernel);
  const std::shared_ptr<FinishedRun> rerun = runner.run(settings);
  const std::vector<TraceStep>& remarks = rerun->summary().remarks;
  const auto race = std::ranges::find(remarks, step_kind::race, &TraceStep::kind);
  if (race != remarks.end()) {
    const ProgramFinding found = finding_of_remark(*race, rerun->about());
    finding.kind = found.kind;
    finding.place = found.place;
    finding.problem = found.problem;
  } else if (finding.kind == ProgramFinding::Kind::race) {
    finding.kind = ProgramFinding::Kind::unwritten_memory;
    finding.problem = likely_because(unwritten_in_block);
  }
}

}  // namespace

std::uint64_t examine(ProgramFinding& finding, FinishedRun& a, FinishedRun& b,
                      ProgramRunner& runner) {
  if (!finding.divergence) return 0;
  const Divergence found = *finding.divergence;
  const bool device_agrees = a.summary().has_device_results_of(b.summary());
  const std::array runs{&a, &b};
  std::array<std::shared_ptr<FinishedRun>, 2> reruns;
  for (std::size_t side = 0; side < runs.size(); ++side) {
    RunSettings settings = runs[side]->settings;
    if (const auto& result = found.results[side]) settings.saved_digests = result->output().digest;
    if (found.origin) settings.saved_digests += ' ' + (*found.origin)[side].output().digest;
    reruns[side] = runner.run(settings);

    // Timings in the output are no reason to doubt a difference on the device.
    const RunSummary& again = reruns[side]->summary();
    if (device_agrees ? again.has_all_results_of(runs[side]->summary())
                      : again.has_device_results_of(runs[side]->summary()))
      continue;
    finding = finding_of_reruns(*runs[side], *reruns[side]);
    return side + 1;
  }

  std::uint64_t count = reruns.size();
  const bool in_order = a.settings.schedule != b.settings.schedule;
  if (in_order && found.origin && needs_orders_told_from_poison(finding, (*found.origin)[0].step)) {
    const Follows follows = tell_order_from_poison(runs, *found.origin, runner, count);
    finding = finding_of_divergence(found, a.about(), b.about(), follows);
  }
  if (is_about_output(found)) finding.rows = differing_line(a.output(), b.output());
  if (const auto& [in_a, in_b] = found.results; in_a && in_b)
    finding.result_elements = saved_differences(reruns, *in_a, *in_b);
  if (!found.origin) return count;
  finding.written_elements = saved_differences(reruns, (*found.origin)[0], (*found.origin)[1]);
  if (a.settings.detects_races || !in_order) return count;
  look_for_race(finding, b, runner);
  return count + 1;
}

}  // namespace samebits
