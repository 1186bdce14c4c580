#include "harness/report/survey_report.hpp"

#include "harness/core/format.hpp"
#include "harness/core/text.hpp"
#include "harness/report/gate_report.hpp"

namespace samebits {
namespace {

std::string hex(std::uint32_t bits) { return hex_text(bits, DType::u32); }

Json survey_json(const InstructionSurvey& survey) {
  const auto disagreement = [](const InstructionSurvey::Disagreement& found) {
    return Json::object(
        {{"input", hex(found.input)}, {"device", hex(found.device)}, {"model", hex(found.model)}});
  };
  const auto run = [](const InstructionSurvey::Run& found) {
    return Json::object(
        {{"first", hex(found.first)}, {"last", hex(found.last)}, {"output", hex(found.output)}});
  };
  return Json::object({{"instruction", survey.instruction},
                       {"modelled", survey.modelled},
                       {"mismatches", survey.mismatches},
                       {"first_mismatches", Json::list(survey.first_mismatches, disagreement)},
                       {"unmodelled", survey.unmodelled},
                       {"unmodelled_runs", survey.run_count},
                       {"first_unmodelled_runs", Json::list(survey.first_runs, run)},
                       {"sha256", survey.sha256}});
}

}  // namespace

Report survey_report(std::span<const InstructionSurvey> surveys, std::uint32_t stride,
                     const Backend& backend) {
  std::vector<Row> rows{{"instruction", "modelled inputs", "mismatches", "other inputs"}};
  for (const InstructionSurvey& survey : surveys) {
    rows.push_back({std::string(survey.instruction), grouped(survey.modelled),
                    grouped(survey.mismatches), grouped(survey.unmodelled)});
    if (survey.first_mismatches.empty()) continue;
    const auto& [input, device, model] = survey.first_mismatches[0];
    rows.back().push_back(
        formatted("first: {} gives {}, and the model {}", hex(input), hex(device), hex(model)));
  }
  return {.text = formatted("backend {}\n{}", backend.description(), table(rows)),
          .json = Json::object({{"hardware", backend.is_hardware()},
                                {"device", device_json(backend.device())},
                                {"stride", stride},
                                {"instructions", Json::list(surveys, survey_json)}})};
}

}  // namespace samebits
