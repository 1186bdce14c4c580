#include "harness/emulator/isa/barriers.hpp"

#include <bit>

#include "harness/core/format.hpp"
#include "harness/emulator/isa/observer.hpp"

namespace samebits::emulator {

void Barriers::reset(unsigned warps, Observer* observer) {
  observer_ = observer;
  for_each_lane(in_use_, [&](unsigned number) { barriers_[number] = {}; });
  in_use_ = 0;
  live_warps_ = warps;
}

Wait Barriers::arrive(const Warp& warp, const Instruction& instruction, std::uint32_t number,
                      std::uint32_t threads, Votes votes, bool waits) {
  const auto fault = [&](const std::string& problem) {
    throw LaneFault{first_lane(warp.active), problem};
  };
  if (number >= barriers_.size()) fault(formatted("there is no barrier {}", number));
  if (threads % warp_size != 0)
    fault(formatted("a barrier's count must be a multiple of 32, and this is {}", threads));
  Barrier& barrier = barriers_[number];
  const std::uint32_t own = 1U << warp.index;
  if ((barrier.arrived & own) != 0)
    fault(formatted("its warp arrives at barrier {} again before that has opened", number));
  const auto expected = [&](std::uint32_t count) {
    return count != 0 ? count : live_warps_ * warp_size;
  };
  if (barrier.arrived != 0 && expected(barrier.threads) != expected(threads)) {
    fault(formatted("it expects {} threads at barrier {}, and another warp expects {}",
                    expected(threads), number, expected(barrier.threads)));
  }

  const Wait wait{&barrier, barrier.phase};
  in_use_ |= 1U << number;
  barrier.arrived |= own;
  if (votes.threads > 0) barrier.voters |= own;
  barrier.threads = threads;
  barrier.votes.threads += votes.threads;
  barrier.votes.true_ones += votes.true_ones;
  if (observer_ != nullptr) observer_->arrives(warp, instruction, number, threads, waits);
  open_if_complete(number);
  return wait;
}

void Barriers::note_exit() {
  --live_warps_;
  for_each_lane(in_use_, [&](unsigned number) { open_if_complete(number); });
}

void Barriers::open_if_complete(unsigned number) {
  Barrier& barrier = barriers_[number];
  const auto arrived = static_cast<unsigned>(std::popcount(barrier.arrived));
  const unsigned needed = barrier.threads != 0 ? barrier.threads / warp_size : live_warps_;
  if (arrived == 0 || arrived < needed) return;
  for_each_lane(barrier.voters, [&](unsigned warp) { votes_by_warp_[warp] = barrier.votes; });
  barrier = {{barrier.phase + 1}};
  ++openings_;
  if (observer_ != nullptr) observer_->barrier_opens(number);
}

}  // namespace samebits::emulator
