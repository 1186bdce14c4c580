// Which product ptxas fuses into which sum. docs/internals/ptxas.md has the rule.
#pragma once

#include <cstddef>
#include <map>
#include <set>
#include <string_view>

#include "harness/emulator/ptxas/layout.hpp"
#include "harness/emulator/ptxas/options.hpp"

namespace samebits::emulator {

struct Fusion {
  std::size_t product;   ///< the statement
  std::size_t position;  ///< among the sum's two sources
};

struct Fusions {
  std::map<std::size_t, Fusion> by_sum;
  std::map<std::size_t, std::string_view> doubts;  ///< why ptxas may treat a sum otherwise
};

/// `halves` are the statements that came from splitting pairs of f32.
Fusions find_fusions(const Facts& facts, const Uses& uses, const Layout& layout,
                     PtxasOptions options, const std::set<std::size_t>& halves);

}  // namespace samebits::emulator
