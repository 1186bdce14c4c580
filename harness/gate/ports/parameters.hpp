#pragma once

#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "harness/compute/ops/op.hpp"

namespace samebits {

using ParameterValue = std::variant<std::int64_t, double, bool, Axes>;

/// Those that are present, defaults included, in the order of the op's declaration.
std::vector<std::pair<std::string_view, ParameterValue>> parameters_of(const Call& call);

}  // namespace samebits
