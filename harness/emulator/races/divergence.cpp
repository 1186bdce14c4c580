#include "harness/emulator/races/divergence.hpp"

namespace samebits::emulator {

void DivergenceCheck::start(std::uint64_t block) {
  block_ = block;
  last_stores_ = {};
  leavers_.clear();
  first_arrivals_ = {};
}

void DivergenceCheck::exits(unsigned warp, LaneMask lanes) {
  const auto [store, storers] = last_stores_[warp];
  if ((storers & lanes) != 0)
    leavers_.push_back({store, (warp * warp_size) + first_lane(storers & lanes)});
}

void DivergenceCheck::arrives(const Warp& warp, const Instruction& barrier, unsigned number) {
  last_stores_[warp.index] = {};
  const Visit arrival{&barrier, (warp.index * warp_size) + first_lane(warp.active)};
  std::optional<Visit>& first = first_arrivals_[number];
  if (!first) first = arrival;
  if (first->instruction != &barrier)
    throw Divergence{Divergence::Cause::waits_elsewhere, block_, first->place(), arrival.place()};
}

void DivergenceCheck::opens(unsigned number) {
  const std::optional<Visit> waiter = std::exchange(first_arrivals_[number], {});
  if (!waiter) return;
  // A store in the same loop as the barrier may have come before it.
  for (const Visit& leaver : leavers_) {
    if (leads_to(waiter->instruction, leaver.instruction) &&
        !leads_to(leaver.instruction, waiter->instruction))
      throw Divergence{Divergence::Cause::goes_past, block_, waiter->place(), leaver.place()};
  }
  leavers_.clear();
}

bool DivergenceCheck::leads_to(const Instruction* from, const Instruction* to) {
  std::vector<bool>& is_reached = reachable_from_[from];
  if (is_reached.empty()) {
    is_reached.resize(code_.size());
    for (std::vector<std::int64_t> next{from - code_.data()}; !next.empty();) {
      const std::int64_t pc = next.back();
      next.pop_back();
      if (is_reached[pc]) continue;
      is_reached[pc] = true;
      const Instruction& instruction = code_[pc];
      const bool leaves = instruction.flow == Flow::branch || instruction.flow == Flow::exit;
      if (instruction.flow == Flow::branch) next.push_back(instruction.offset);
      if (!leaves || instruction.guarded) next.push_back(pc + 1);
    }
  }
  return is_reached[to - code_.data()];
}

}  // namespace samebits::emulator
