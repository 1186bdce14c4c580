// The 16 barriers of a block, as the PTX ISA describes them under "bar, barrier".
//
// A thread at a barrier first waits for the other threads of its warp that have not exited; the
// executor does that. The warp then arrives here, and counts as 32 threads. A barrier opens when
// the count that its instruction names has arrived or, with no count, when every warp that has not
// exited has arrived.
#pragma once

#include <array>
#include <cstdint>

#include "harness/emulator/isa/warp.hpp"

namespace samebits::emulator {

/// The predicates that threads have brought to a barrier.
struct Votes {
  std::uint32_t threads = 0;
  std::uint32_t true_ones = 0;
};

class Barriers {
 public:
  /// Starts a block.
  void reset(unsigned warps, Observer* observer);

  /// `threads` is 0 for the whole block. Returns the wait for this opening of the barrier.
  /// Throws LaneFault if the barrier is misused.
  Wait arrive(const Warp& warp, const Instruction& instruction, std::uint32_t number,
              std::uint32_t threads, Votes votes, bool waits);

  /// Barriers for the whole block no longer wait for a warp that has exited.
  void note_exit();

  /// The votes at the barrier that last let this warp go.
  [[nodiscard]] Votes votes_for(unsigned warp) const { return votes_by_warp_[warp]; }

  /// How often any barrier has opened.
  [[nodiscard]] std::uint64_t openings() const { return openings_; }

 private:
  static constexpr unsigned max_warps = 32;

  struct Barrier : Waitable {
    std::uint32_t arrived = 0;  ///< bit i stands for warp i
    std::uint32_t voters = 0;   ///< the warps among those that brought votes
    std::uint32_t threads = 0;
    Votes votes;
  };

  void open_if_complete(unsigned number);

  Observer* observer_ = nullptr;
  std::array<Barrier, 16> barriers_;
  std::array<Votes, max_warps> votes_by_warp_;
  std::uint32_t in_use_ = 0;  ///< bit i says that a warp has arrived at barrier i since the reset
  unsigned live_warps_ = 0;
  std::uint64_t openings_ = 0;
};

}  // namespace samebits::emulator
