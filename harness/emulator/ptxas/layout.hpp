// Which basic blocks ptxas has joined into one by the time that it fuses, and which it may have.
#pragma once

#include <cstddef>
#include <vector>

#include "harness/emulator/ptxas/uses.hpp"

namespace samebits::emulator {

/// The facts and the uses must outlive this.
class Layout {
 public:
  Layout(const Facts& facts, const Uses& uses);

  [[nodiscard]] bool are_joined(std::size_t a, std::size_t b) const {
    return leaders_[a] == leaders_[b];
  }

  /// For an edge that can be passed.
  [[nodiscard]] Cut cut(std::size_t from, std::size_t to) const;

  /// By block, whether it may come after `start` within one block of ptxas's.
  [[nodiscard]] std::vector<bool> perhaps_joined(std::size_t start) const;

  /// By block, whether it comes after every copy of `start`, however ptxas unrolls and decides.
  [[nodiscard]] std::vector<bool> surely_following(std::size_t start) const;

 private:
  [[nodiscard]] Cut cut_on_leaving(std::size_t from, std::size_t to) const;
  [[nodiscard]] Cut cut_on_entering(std::size_t from, std::size_t to) const;
  [[nodiscard]] bool has_empty_arms(std::size_t block) const;

  const Facts& facts_;
  const Uses& uses_;
  std::vector<std::size_t> leaders_;  ///< by block, the first of those that it is joined with
};

}  // namespace samebits::emulator
