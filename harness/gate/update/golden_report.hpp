// What `golden verify`, `golden diff` and `golden update` print.
#pragma once

#include "harness/core/output/report.hpp"
#include "harness/gate/update/update.hpp"
#include "harness/gate/update/verify.hpp"

namespace samebits {

Report review_report(const Review& review);
Report update_report(const Update& update);
Report verification_report(const Verification& verification);

}  // namespace samebits
