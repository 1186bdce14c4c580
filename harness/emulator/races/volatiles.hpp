// Tells volatile flags from volatile data, by the loops around the loads and by what is stored.
#pragma once

#include <cstddef>
#include <map>
#include <set>
#include <vector>

#include "harness/emulator/ptx/data_flow.hpp"
#include "harness/emulator/ptxas/control_flow.hpp"

namespace samebits::emulator {

/// Statements are known by their positions. Any call may throw TooIntricate.
class Volatiles {
 public:
  /// By volatile load, the branches and returns that its value decides.
  using Branches = std::map<std::size_t, std::vector<std::size_t>>;

  /// The kernel and the branches must outlive it.
  Volatiles(const Function& kernel, const Branches& branches);

  /// Whether the load's value decides if a wait loop goes on, or if one is entered.
  [[nodiscard]] bool waits(std::size_t load) const;

  [[nodiscard]] bool is_in_a_loop(std::size_t statement) const;
  [[nodiscard]] bool stores_constants(std::size_t store) const;

 private:
  // A loop is known by its header.
  [[nodiscard]] bool decides_turn(std::size_t branch, std::size_t loop) const;
  [[nodiscard]] bool decides_entry(std::size_t branch, std::size_t loop) const;
  [[nodiscard]] bool moves_on_each_turn(std::size_t load, std::size_t loop) const;

  const std::vector<Statement>& statements_;
  const Branches& branches_;
  ControlFlow flow_;
  DataFlow data_;
  std::set<std::size_t> wait_loops_;  ///< which load one place again until its value ends them
};

}  // namespace samebits::emulator
