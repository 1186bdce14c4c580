// A vector clock: for each thread of a launch, the time before which its accesses are known.
//
// A clock is immutable, and shares its parts with those that it was joined from. Passing one along
// a chain of n blocks therefore costs n log n, and not n squared.
#pragma once

#include <memory>

#include "harness/emulator/races/stamp.hpp"

namespace samebits::emulator {

class Clock {
 public:
  /// Knows nothing.
  Clock() = default;

  static Clock of_block(BlockNumber block, Time time);
  static Clock of_lanes(BlockNumber block, unsigned warp, LaneMask lanes, Time time);

  [[nodiscard]] bool empty() const { return root_ == nullptr; }

  /// The lanes of a warp whose accesses at that time it knows.
  [[nodiscard]] LaneMask known_lanes(BlockNumber block, unsigned warp, Time time) const;

  Clock& operator|=(const Clock& other) {
    if (other.root_ != nullptr && other.root_ != root_) root_ = joined(root_, other.root_, 0);
    return *this;
  }

  /// Whether one is a copy of the other.
  bool operator==(const Clock&) const = default;

 private:
  struct Node;
  using Tree = std::shared_ptr<const Node>;

  static Tree joined(const Tree& a, const Tree& b, unsigned depth);
  static Tree joined_leaves(const Tree& a, const Tree& b);

  Tree root_;
};

}  // namespace samebits::emulator
