// A call's parameters in the plain types that ports receive.
#pragma once

#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "harness/compute/ops/op.hpp"

namespace samebits {

using ParameterValue = std::variant<std::int64_t, double, bool, Axes>;

/// The parameters that have a value, given or by default, in the order of the op's declaration.
std::vector<std::pair<std::string_view, ParameterValue>> parameters_of(const Call& call);

}  // namespace samebits
