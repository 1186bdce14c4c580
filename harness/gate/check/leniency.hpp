// The choices that another implementation may make differently. Each has a name, which reports
// show beside every case that needed it.
#pragma once

#include <set>
#include <string_view>

#include "harness/gate/cases/case.hpp"
#include "harness/gate/compare/outcome.hpp"

namespace samebits {

enum class Leniency { any_nan, either_zero, sfu_bound, unfused };

using Leniencies = std::set<Leniency>;

std::string_view name_of(Leniency leniency);
std::string_view meaning_of(Leniency leniency);

/// What an implementation of the op other than ours may do differently.
Leniencies leniencies_for(const Op& op, bool has_nvidia_special_functions);

/// Replaces each element of `got` that a granted leniency allows by the wanted one, so that only
/// faults remain. Returns the leniencies that were needed.
Leniencies forgive(Outcome& got, const Outcome& wanted, const Case& test,
                   const Leniencies& granted);

}  // namespace samebits
