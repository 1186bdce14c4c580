#include "harness/hardware/probes/survey_report.hpp"

#include "harness/core/format.hpp"
#include "harness/core/text.hpp"
#include "harness/gate/check/gate_report.hpp"

namespace samebits {
namespace {

std::string hex(std::uint32_t bits) { return hex_text(bits, DType::u32); }

Json survey_json(const SfuComparison& survey) {
  const auto disagreement = [](const SfuComparison::Disagreement& found) {
    return Json::object(
        {{"input", hex(found.input)}, {"device", hex(found.device)}, {"model", hex(found.model)}});
  };
  // The model covers every input, but readers of the report may still look for the other keys.
  return Json::object({{"instruction", survey.instruction},
                       {"modelled", survey.inputs},
                       {"mismatches", survey.mismatches},
                       {"first_mismatches", Json::list(survey.first_mismatches, disagreement)},
                       {"unmodelled", 0},
                       {"unmodelled_runs", 0},
                       {"first_unmodelled_runs", Json::list()},
                       {"sha256", survey.sha256}});
}

std::string wide_hex(std::uint64_t bits) { return formatted("{:#x}", bits); }

Json comparison_json(const InstructionComparison& found) {
  const auto disagreement = [](const InstructionComparison::Disagreement& one) {
    return Json::object({{"operands", Json::list(one.operands, wide_hex)},
                         {"device", wide_hex(one.device)},
                         {"emulator", wide_hex(one.emulator)}});
  };
  return Json::object({{"instruction", found.opcode},
                       {"compared", found.compared},
                       {"other_nans", found.other_nans},
                       {"mismatches", found.mismatches},
                       {"first_mismatches", Json::list(found.first_mismatches, disagreement)}});
}

}  // namespace

Report instructions_report(std::span<const InstructionComparison> comparisons,
                           std::span<const std::string> unmodelled, const Backend& backend) {
  std::vector<Row> rows;
  Json unequal = Json::list();
  std::uint64_t with_other_nans = 0;
  for (const InstructionComparison& found : comparisons) {
    if (found.mismatches + found.other_nans > 0) unequal.push(comparison_json(found));
    if (found.mismatches == 0 && found.other_nans > 0) ++with_other_nans;
    if (found.mismatches == 0) continue;
    const auto& [operands, device, emulator] = found.first_mismatches[0];
    rows.push_back(
        {found.opcode,
         formatted("{} of {} differ", grouped(found.mismatches), grouped(found.compared)),
         formatted("first: {} gives {}, and the emulator {}", join(operands, ", ", wide_hex),
                   wide_hex(device), wide_hex(emulator))});
  }
  const std::uint64_t exact = comparisons.size() - rows.size() - with_other_nans;
  const std::string left_out =
      unmodelled.empty()
          ? ""
          : formatted(
                "not compared, as no rule is known on this GPU: {}{}\n", unmodelled[0],
                unmodelled.size() > 1 ? formatted(" and {} more", unmodelled.size() - 1) : "");
  return {.text = formatted("backend {}\n{}{}{}: {} exact, {} within any-nan, {} differ\n",
                            backend.description(), table(rows), left_out,
                            counted(comparisons.size(), "instruction"), grouped(exact),
                            grouped(with_other_nans), grouped(rows.size())),
          .json = Json::object({{"hardware", backend.is_hardware()},
                                {"device", device_json(backend.device())},
                                {"instructions", comparisons.size()},
                                {"exact", exact},
                                {"within_rule", with_other_nans},
                                {"failed", rows.size()},
                                {"unequal", unequal},
                                {"unmodelled", Json::list(unmodelled)}})};
}

Report survey_report(std::span<const SfuComparison> surveys, std::uint32_t stride,
                     const Backend& backend) {
  std::vector<Row> rows{{"instruction", "inputs", "mismatches"}};
  for (const SfuComparison& survey : surveys) {
    rows.push_back(
        {std::string(survey.instruction), grouped(survey.inputs), grouped(survey.mismatches)});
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
