// What `gen` prints about a prediction.
#pragma once

#include <optional>
#include <string>

#include "harness/compute/predict/prediction.hpp"
#include "harness/core/output/report.hpp"

namespace samebits {

Json hazard_json(const Hazard& hazard);

Report prediction_report(const Prediction& prediction, const Ends& ends,
                         const std::optional<std::string>& sha256);

}  // namespace samebits
