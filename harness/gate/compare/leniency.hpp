// The choices that another implementation may make differently. Each has a name, which reports
// show beside every case that needed it.
#pragma once

#include <set>
#include <string_view>

#include "harness/gate/cases/execution.hpp"

namespace samebits {

enum class Leniency { any_nan, either_zero, sfu_bound, unfused };

using Leniencies = std::set<Leniency>;

std::string_view name_of(Leniency rule);
std::string_view meaning_of(Leniency rule);

/// Whether the op's distance from NVIDIA's special functions has a known limit.
bool has_sfu_bound(const Op& op);

/// Replaces each element of `got` that a rule allows by the wanted one, so that only faults
/// remain. Returns the rules that were needed.
Leniencies forgive(Outcome& got, const Outcome& wanted, const Case& test,
                   bool has_nvidia_special_functions);

}  // namespace samebits
