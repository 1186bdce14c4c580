// What `samebits sfu` and `samebits isa` print.
#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "harness/compute/backends/backend.hpp"
#include "harness/core/output/report.hpp"
#include "harness/hardware/probes/instructions.hpp"
#include "harness/hardware/probes/survey.hpp"

namespace samebits {

Report survey_report(std::span<const SfuComparison> surveys, std::uint32_t stride,
                     const Backend& backend);

/// `unmodelled` names what the GPU has but was not compared, because no rule is known for it.
Report instructions_report(std::span<const InstructionComparison> comparisons,
                           std::span<const std::string> unmodelled, const Backend& backend);

}  // namespace samebits
