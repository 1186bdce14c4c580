// The reports of `samebits list`.
#pragma once

#include <span>

#include "harness/core/output/report.hpp"
#include "harness/gate/cases/case.hpp"
#include "harness/gate/ports/exported.hpp"

namespace samebits {

Report list_cases(std::span<const Case> cases);

/// All the ops if there are no names.
Report list_ops(std::span<const std::string> names);

/// All the known GPUs if there are no names. Otherwise it also says where the named ones agree.
Report list_gpus(std::span<const std::string> names);

/// With none, each framework's default rules and what each release changed. With several, only what
/// differs between them.
Report list_rules(std::span<const Rules* const> chosen);

Report export_report(const Export& done);

}  // namespace samebits
