// The differences between rule sets, in words, with the ops that each one bears on.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "harness/compute/ops/op.hpp"

namespace samebits {

struct Behaviour {
  std::string_view name;
  std::vector<std::string_view> ops;
  std::string_view (*under)(const Rules& rules);
};

std::span<const Behaviour> all_behaviours();

/// Whether an op gives the same answers, and the same refusals, under both.
bool behaves_alike(const Op& op, const Rules& a, const Rules& b);

}  // namespace samebits
