#include "harness/files/states/state_report.hpp"

#include "harness/core/format.hpp"
#include "harness/core/text.hpp"

namespace samebits {
namespace {

Json found_state_json(const std::optional<FoundState>& state) {
  if (!state) return {};
  Json json = Json::object({{"path", state->path()},
                            {"format", state->format},
                            {"seed", state->seed},
                            {"offset", state->philox ? Json(state->philox->state.offset) : Json()},
                            {"generator", state->is_gpu ? "gpu" : "cpu"}});
  if (state->philox && state->philox->format == StateFormat::paddle)
    json.set("device", state->philox->device);
  return json;
}

std::string found_state_text(const FoundState& state) {
  return formatted("{} (seed {}{})", printable(state.path()), state.seed,
                   state.philox ? formatted(", offset {}", state.philox->state.offset) : "");
}

std::string resumption_text(const Resumption& pair) {
  if (!pair.saved || !pair.resumed)
    return formatted("{} has no counterpart.\n",
                     found_state_text(pair.saved.value_or(pair.resumed.value_or(FoundState{}))));
  return formatted("{} is not what was saved in {}{}.\n", found_state_text(*pair.resumed),
                   found_state_text(*pair.saved),
                   pair.taken_from ? "; it is " + printable(pair.taken_from->path()) : "");
}

}  // namespace

Report states_report(std::span<const FoundState> states) {
  std::vector<Row> rows{{"path", "format", "seed", "offset", "generator"}};
  std::string notes;
  for (const FoundState& state : states) {
    rows.push_back({printable(state.path()), state.format, std::to_string(state.seed),
                    state.philox ? std::to_string(state.philox->state.offset) : "-",
                    state.is_gpu ? "GPU" : "CPU"});
    if (state.philox && state.philox->format == StateFormat::paddle)
      rows.back().push_back(formatted("device {}", state.philox->device));
    if (state.is_mtgp32())
      notes += formatted("{}: {}.\n", printable(state.path()), mtgp32_explanation);
  }
  return {.text = table(rows) + notes,
          .json = Json::object({{"states", Json::list(states, found_state_json)}})};
}

Report ranks_report(const RankFindings& findings) {
  const auto& [shared, undrawn] = findings.groups;
  const auto group_json = [](const auto& group) { return Json::list(group, found_state_json); };
  Report report{.json = Json::object({{"ranks", findings.ranks},
                                      {"shared_streams", Json::list(shared, group_json)},
                                      {"undrawn", Json::list(undrawn, group_json)}})};
  for (const std::vector<FoundState>& group : shared) {
    report.text += formatted("{} share a stream:\n  {}\n", counted(group.size(), "generator"),
                             join(group, "\n  ", found_state_text));
  }
  for (const std::vector<FoundState>& group : undrawn) {
    report.text += formatted(
        "{} have one seed, but none has drawn. They will share a stream only if they draw without "
        "being seeded again:\n  {}\n",
        counted(group.size(), "generator"), join(group, "\n  ", found_state_text));
  }
  if (shared.empty() && undrawn.empty() && findings.ranks > 1)
    report.text += "No two ranks share a stream.\n";
  if (const auto& pairs = findings.bad_resumptions) {
    report.text += pairs->empty() ? "Every rank resumed with the state that it saved.\n"
                                  : join(*pairs, "", resumption_text);
    report.json.set("bad_resumptions", Json::list(*pairs, [](const Resumption& pair) {
                      return Json::object({{"resumed", found_state_json(pair.resumed)},
                                           {"saved", found_state_json(pair.saved)},
                                           {"taken_from", found_state_json(pair.taken_from)}});
                    }));
  }
  return report;
}

}  // namespace samebits
