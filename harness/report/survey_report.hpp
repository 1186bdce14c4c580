#pragma once

#include <cstdint>
#include <span>

#include "harness/backends/backend.hpp"
#include "harness/probes/instructions.hpp"
#include "harness/probes/survey.hpp"
#include "harness/report/report.hpp"

namespace samebits {

Report survey_report(std::span<const InstructionSurvey> surveys, std::uint32_t stride,
                     const Backend& backend);

Report instructions_report(std::span<const InstructionComparison> comparisons,
                           const Backend& backend);

}  // namespace samebits
