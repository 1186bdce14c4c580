// Where each value is used, once copies, constants and dead code are gone.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "harness/emulator/ptxas/facts.hpp"

namespace samebits::emulator {

/// A use is by a statement, or by a merge or a choice.
struct Use {
  std::size_t block = 0;  ///< for a merge, the block that the value comes from
  std::optional<std::size_t> statement;
  ValueId value = 0;  ///< the merge or the choice
};

class Uses {
 public:
  explicit Uses(const Facts& facts);

  /// A statement that reads the value twice is there twice.
  [[nodiscard]] const std::vector<Use>& of(ValueId origin) const { return uses_[origin]; }

  [[nodiscard]] bool is_live(std::size_t statement) const { return is_live_[statement]; }

  /// Whether ptxas may still count a use of the value that goes only with a branch never taken.
  [[nodiscard]] bool has_lingering_use(ValueId origin) const { return lingers_[origin]; }

 private:
  void find_lingering_uses(const Facts& facts);
  void add(const Facts& facts, ValueId id, const Use& use);
  void keep(const Facts& facts, std::size_t statement);

  std::vector<std::vector<Use>> uses_;
  std::vector<bool> is_live_;
  std::vector<bool> lingers_;
  ValueIds unvisited_;
};

}  // namespace samebits::emulator
