// Which basic blocks ptxas has joined into one by the time that it fuses, and which it may have.
#pragma once

#include <cstddef>
#include <set>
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

  /// The blocks that may come after `start` within one block of ptxas's.
  [[nodiscard]] std::set<std::size_t> perhaps_joined(std::size_t start) const;

  /// Whether one of the blocks comes after every copy of `start`, however ptxas unrolls and
  /// decides.
  [[nodiscard]] bool surely_leads_to(std::size_t start, const std::set<std::size_t>& blocks) const;

  /// Whether a loop that holds `block` but not `other` may be unrolled.
  [[nodiscard]] bool may_be_copied_without(std::size_t block, std::size_t other) const;

  /// Whether the statement gives the same in every turn of its loop, so that ptxas may move it out.
  [[nodiscard]] bool may_be_hoisted(std::size_t statement) const;

  /// Whether every turn of its loop needs the use, so that unrolling drops no copy of it.
  [[nodiscard]] bool serves_every_turn(const Use& use) const;

  /// Whether lanes wait for each other between two statements of joined blocks.
  [[nodiscard]] bool has_warp_sync_between(std::size_t first, std::size_t second) const {
    return warp_syncs_[first] != warp_syncs_[second];
  }

 private:
  /// Which turns of a loop need a value.
  struct Turns {
    bool earlier = false;
    bool last = false;

    Turns& operator|=(Turns other) {
      return *this = {earlier || other.earlier, last || other.last};
    }
  };

  [[nodiscard]] bool escapes(const Use& use, std::size_t loop) const;
  [[nodiscard]] Turns turns_served(const Use& use, std::size_t loop) const;
  void find_turns();
  void find_idle_loops();
  [[nodiscard]] Cut cut_on_leaving(std::size_t from, std::size_t to) const;
  [[nodiscard]] Cut cut_on_entering(std::size_t from, std::size_t to) const;
  [[nodiscard]] bool has_empty_arms(std::size_t block) const;
  [[nodiscard]] std::size_t earliest_block(std::size_t statement) const;

  const Facts& facts_;
  const Uses& uses_;
  std::vector<std::size_t> leaders_;     ///< by block, the first of those that it is joined with
  std::vector<std::size_t> earliest_;    ///< by statement, the first block that could compute it
  std::vector<bool> is_idle_;            ///< by header, whether nothing needs the loop
  std::vector<Turns> turns_;             ///< by value
  std::vector<std::size_t> warp_syncs_;  ///< by statement, how many come before it
};

}  // namespace samebits::emulator
