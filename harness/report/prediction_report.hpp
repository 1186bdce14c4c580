#pragma once

#include <optional>
#include <string>

#include "harness/predict/prediction.hpp"
#include "harness/report/report.hpp"

namespace samebits {

Json hazard_json(const Hazard& hazard);

Report prediction_report(const Prediction& prediction, const Ends& ends,
                         const std::optional<std::string>& sha256);

}  // namespace samebits
