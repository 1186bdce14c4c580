#pragma once

#include <span>
#include <string_view>

#include "harness/compute/ops/op.hpp"

namespace samebits {

Op uniform_op();
Op normal_op();
Op random_op();
Op randint_op();
Op arange_op();
Op range_op();
Op max_op();
Op exponential_op();
Op bernoulli_op();
Op geometric_op();
Op cauchy_op();
Op log_normal_op();
Op poisson_op();
Op dropout_op();
Op randperm_op();
Op multinomial_op();
Op linspace_op();

std::span<const Op> all_ops();

/// By name or alias. Returns null if there is none.
const Op* find_op(std::string_view name);
const Op& parse_op(std::string_view name);

}  // namespace samebits
