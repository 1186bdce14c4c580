#include "harness/explain/replay/replay_report.hpp"

#include <algorithm>
#include <set>

#include "harness/compute/predict/prediction_report.hpp"
#include "harness/core/format.hpp"
#include "harness/core/text.hpp"

namespace samebits {
namespace {

constexpr std::string_view shared_words = "shared-words";
constexpr std::size_t max_hazards_explained = 20;

std::string step_title(const Step& step) {
  const Call& call = step.prediction.call();
  std::string text = step.source.name.empty() ? "" : printable(step.source.name) + ": ";
  text += call.op->name;
  for (const std::string& word : call.arguments.words()) text += " " + word;
  return text;
}

std::string call_name(const Replay& replay, std::size_t index) {
  const ProgramCall& source = replay.steps[index].source;
  return formatted("call {} ({}{})", index,
                   source.name.empty() ? std::string(source.call.op->name) : printable(source.name),
                   source.rank == 0 ? "" : formatted(", rank {}", source.rank));
}

Hazard hazard_of(const Replay& replay, const Overlap& overlap) {
  return {shared_words,
          formatted("{} use{} words that {} used, such as element {} here and {} there",
                    counted(overlap.elements, "element"), overlap.elements == 1 ? "s" : "",
                    call_name(replay, overlap.earlier_call), overlap.later_index,
                    overlap.earlier_index)};
}

std::vector<Hazard> hazards_of(const Replay& replay, const Step& step) {
  std::vector<Hazard> hazards;
  hazards.reserve(step.overlaps.size() + step.hazards.size());
  for (const Overlap& overlap : step.overlaps) hazards.push_back(hazard_of(replay, overlap));
  hazards.insert(hazards.end(), step.hazards.begin(), step.hazards.end());
  return hazards;
}

std::size_t overlap_count(const Replay& replay) {
  std::size_t count = 0;
  for (const Step& step : replay.steps) count += step.overlaps.size();
  return count;
}

/// A hazard that has been explained once is only named in the table after that.
std::string explained_hazards(const Replay& replay) {
  std::set<std::string> explained;
  std::string text;
  for (std::size_t index = 0; index < replay.steps.size(); ++index) {
    for (const Hazard& hazard : hazards_of(replay, replay.steps[index])) {
      if (!explained.insert(hazard.message).second) continue;
      if (explained.size() > max_hazards_explained)
        return text + "--json explains the other hazards.\n";
      text += formatted("{}: {}: {}\n", call_name(replay, index), hazard.name, hazard.message);
    }
  }
  return text;
}

std::string run_text(const Replay& replay) {
  const bool has_ranks =
      std::ranges::any_of(replay.steps, [](const Step& step) { return step.source.rank != 0; });
  std::vector<Row> rows{{"call", "rank", "op", "tensor", "seed", "offset", "sha256", "hazards"}};
  for (const Step& step : replay.steps) {
    const Prediction& prediction = step.prediction;
    std::set<std::string_view> names;
    for (const Hazard& hazard : hazards_of(replay, step)) names.insert(hazard.name);
    rows.push_back(
        {std::to_string(rows.size() - 1), std::to_string(step.source.rank), step_title(step),
         formatted("{} {}", name_of(prediction.plan().dtype()), to_text(prediction.shape())),
         std::to_string(prediction.before().seed),
         formatted("{} -> {}", prediction.before().offset, prediction.after().offset),
         step.sha256.empty() ? "-" : step.sha256.substr(0, 16), join(names, ", ")});
  }
  for (Row& row : rows) {
    if (!has_ranks) row.erase(row.begin() + 1);
  }
  return formatted("{}, by {}\n{}{}{}", replay.label(), replay.backend_description(), table(rows),
                   explained_hazards(replay),
                   overlap_count(replay) == 0 ? "No two calls share a Philox word.\n" : "");
}

Json step_json(const Replay& replay, const Step& step) {
  const Prediction& prediction = step.prediction;
  Json hazards = Json::list();
  for (const Overlap& overlap : step.overlaps) {
    Json json = hazard_json(hazard_of(replay, overlap));
    json.set("earlier_call", overlap.earlier_call);
    json.set("elements", overlap.elements);
    json.set("earlier_index", overlap.earlier_index);
    json.set("index", overlap.later_index);
    hazards.push(json);
  }
  for (const Hazard& hazard : step.hazards) hazards.push(hazard_json(hazard));
  return Json::object({{"op", prediction.call().op->name},
                       {"name", Json::unless_empty(step.source.name)},
                       {"rank", step.source.rank},
                       {"dtype", name_of(prediction.plan().dtype())},
                       {"shape", Json::list(prediction.shape())},
                       {"cap", prediction.cap()},
                       {"backend", prediction.backend().name()},
                       {"seed", prediction.before().seed},
                       {"offset", prediction.before().offset},
                       {"offset_after", prediction.after().offset},
                       {"sha256", Json::unless_empty(step.sha256)},
                       {"hazards", hazards}});
}

Json run_json(const Replay& replay) {
  const Backend& backend = replay.backend();
  return Json::object(
      {{"rules", replay.rules.name},
       {"gpu", replay.target.gpu != nullptr ? Json(replay.target.gpu->name) : Json()},
       {"backend", backend.name()},
       {"hardware", backend.is_hardware()},
       {"overlaps", overlap_count(replay)},
       {"calls",
        Json::list(replay.steps, [&](const Step& step) { return step_json(replay, step); })}});
}

std::string parting_text(const Replay& left, const Replay& right, const Parting& parting) {
  std::string text;
  if (const auto index = parting.offsets_after) {
    text = formatted("The offsets part after {}: {} against {}.\n", call_name(left, *index),
                     left.steps[*index].prediction.after().offset,
                     right.steps[*index].prediction.after().offset);
  }
  if (!parting.call) return text + "Every tensor is the same in both.\n";
  const Prediction& a = left.steps[*parting.call].prediction;
  const Prediction& b = right.steps[*parting.call].prediction;
  const DType dtype = a.plan().dtype();
  const auto& element = parting.element;
  return text +
         formatted("The tensors part at {}, {}: {} under {}, and {} under {}.\n",
                   call_name(left, *parting.call),
                   element ? formatted("element {}", element->index) : "in shape",
                   element ? value_text(element->left, dtype) : to_text(a.shape()), left.label(),
                   element ? value_text(element->right, dtype) : to_text(b.shape()), right.label());
}

}  // namespace

Report replay_report(const Replay& replay) {
  return {.text = run_text(replay), .json = run_json(replay)};
}

Report replay_report(const Replay& left, const Replay& right, const Parting& parting) {
  Json runs = Json::list();
  for (const Replay* replay : {&left, &right}) runs.push(run_json(*replay));
  return {.text = formatted("{}\n{}\n{}", run_text(left), run_text(right),
                            parting_text(left, right, parting)),
          .json = Json::object(
              {{"equal", !parting.call && !parting.offsets_after},
               {"first_call", parting.call},
               {"first_index", parting.element ? Json(parting.element->index) : Json()},
               {"offsets_part_after", parting.offsets_after},
               {"runs", runs}})};
}

}  // namespace samebits
