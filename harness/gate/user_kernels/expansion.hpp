// Turns the kernels that suites declare into cases.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "harness/gate/cases/suite.hpp"

namespace samebits {

/// As expand_suites(), with the cases of the suites' own kernels and programs too. Nothing is
/// compiled yet.
std::vector<Case> expand_with_kernels(std::span<const Suite> suites,
                                      std::span<const std::int64_t> caps = {});

}  // namespace samebits
