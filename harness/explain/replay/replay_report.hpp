// What `replay` prints about one run of a program, or about two.
#pragma once

#include "harness/core/output/report.hpp"
#include "harness/explain/replay/replay.hpp"

namespace samebits {

Report replay_report(const Replay& replay);
Report replay_report(const Replay& left, const Replay& right, const Parting& parting);

}  // namespace samebits
