#include "harness/emulator/exec/warp_runner.hpp"

#include <algorithm>
#include <bit>
#include <limits>

#include "harness/core/format.hpp"
#include "harness/core/text.hpp"
#include "harness/emulator/exec/dispatch.hpp"

namespace samebits::emulator {
namespace {

/// Lanes may spin on a lock that others of their warp hold, so those get a turn this often.
constexpr std::uint64_t steps_between_turns = 1 << 12;

unsigned first_lane(LaneMask lanes) { return static_cast<unsigned>(std::countr_zero(lanes)); }

template <class Storage>
void run_on_active_lanes(Warp& warp, const Instruction& instruction, Lanes<Storage>& result) {
  const Lanes<Storage> before = result;
  instruction.run(warp, instruction);
  for_each_lane(~warp.active, [&](unsigned lane) { result[lane] = before[lane]; });
}

}  // namespace

void WarpRunner::reset(LaneMask lanes) {
  steps_ = 0;
  turns_given_ = 0;
  live_ = lanes;
  state_ = State::ready;
  groups_.assign(1, {.pc = 0, .lanes = lanes, .waiting = false});
}

void WarpRunner::leave_barrier() {
  if (state_ == State::at_barrier) state_ = State::ready;
}

const Statement& WarpRunner::statement() const {
  const std::vector<Statement>& statements = program_->entry.statements;
  static const Statement none;
  return statements.empty() ? none : statements[program_->code[pc_].statement];
}

std::vector<WarpRunner::Group>::iterator WarpRunner::next_group() {
  const auto can_run = [&](const Group& group) {
    return !group.waiting || all_arrived(program_->code[group.pc], group.lanes);
  };
  if (program_->communicates && steps_ / steps_between_turns > turns_given_) {
    const auto other =
        groups_.begin() + static_cast<std::ptrdiff_t>(++turns_given_ % groups_.size());
    if (can_run(*other)) return other;
  }
  for (bool has_hope = true; has_hope; has_hope = meet_across_branches()) {
    const auto first = std::ranges::find_if(groups_, can_run);
    if (first != groups_.end()) return first;
  }
  pc_ = groups_[0].pc;
  throw LaneFault{first_lane(groups_[0].lanes),
                  "deadlock: other threads of its warp wait somewhere else"};
}

bool WarpRunner::meet_across_branches() {
  for (const Group& host : groups_) {
    const Instruction& model = program_->code[host.pc];
    if (model.flow != Flow::collective) continue;
    const std::vector<OperandType>& types = model.form->types;

    // Each group's operands go to one set of registers, on which the instruction then runs.
    std::array<Lanes<std::uint32_t>, 5> narrow{};
    std::array<Lanes<std::uint64_t>, 5> wide{};
    Warp joint{.narrow = narrow.data(), .wide = wide.data(), .active = 0, .garbage = warp_.garbage};
    std::vector<Group> guests;
    LaneMask members = 0;
    for (const Group& guest : groups_) {
      const Instruction& own = program_->code[guest.pc];
      if (own.form != model.form || own.guarded) continue;
      guests.push_back(guest);
      joint.active |= guest.lanes;
      for_each_lane(guest.lanes, [&](unsigned lane) {
        for (std::uint32_t i = 0; i + 1 < types.size(); ++i)
          write_lane(joint, i, types[i + 1], lane,
                     read_lane(warp_, own.sources[i], types[i + 1], lane));
        members |= narrow[3][lane] = warp_.narrow[own.sources[3]][lane];
      });
    }
    if (guests.empty() || (members & live_ & ~joint.active) != 0) continue;

    model.run(joint, {.sources = {0, 1, 2, 3}, .result = {4}, .form = model.form});
    std::erase_if(groups_, [&](const Group& group) { return (group.lanes & joint.active) != 0; });
    for (const Group& guest : guests) {
      Lanes<std::uint32_t>& result = warp_.narrow[program_->code[guest.pc].result.index];
      for_each_lane(guest.lanes, [&](unsigned lane) { result[lane] = narrow[4][lane]; });
      park({guest.pc + 1, guest.lanes, false});
    }
    return true;
  }
  return false;
}

void WarpRunner::run(std::uint64_t steps) {
  const std::uint64_t last_step = steps_ + std::min(steps, step_limit_ - steps_);
  while (state_ == State::ready && steps_ < last_step) {
    const auto chosen = next_group();
    const Group group = *chosen;
    const auto next = groups_.erase(chosen);
    run_group(group, next == groups_.end() ? std::numeric_limits<std::uint32_t>::max() : next->pc,
              last_step);
    if (groups_.empty()) state_ = State::finished;
  }
  if (state_ != State::finished && steps_ == step_limit_) {
    pc_ = groups_[0].pc;
    throw LaneFault{first_lane(groups_[0].lanes),
                    formatted("its warp passed the limit of {} steps", grouped(step_limit_))};
  }
}

void WarpRunner::run_group(Group group, std::uint32_t next_group_pc, std::uint64_t last_step) {
  const Instruction* const code = program_->code.data();
  for (pc_ = group.pc; pc_ < next_group_pc && steps_ < last_step;) {
    const Instruction& instruction = code[pc_];
    // Nothing reads the registers of a lane that has exited, so none need be put back.
    if (instruction.straight_run > 0 && group.lanes == live_) {
      const auto count = static_cast<std::uint32_t>(
          std::min<std::uint64_t>(instruction.straight_run, last_step - steps_));
      steps_ += count;
      warp_.active = live_;
      run_straight(warp_, code, pc_, pc_ + count);
      continue;
    }
    ++steps_;
    const LaneMask active =
        instruction.guarded ? guarded_lanes(instruction, group.lanes) : group.lanes;
    if (active == 0) {
      ++pc_;
    } else if (instruction.flow == Flow::branch && active == group.lanes) {
      pc_ = static_cast<std::uint32_t>(instruction.offset);
    } else if (!step(instruction, group.lanes, active)) {
      return;
    }
  }
  park({pc_, group.lanes, false});
}

bool WarpRunner::step(const Instruction& instruction, LaneMask lanes, LaneMask active) {
  const bool waits = instruction.flow == Flow::collective || instruction.flow == Flow::barrier;
  if (waits && !all_arrived(instruction, lanes)) {
    park({.pc = pc_, .lanes = lanes, .waiting = true});
    return false;
  }
  switch (instruction.flow) {
    case Flow::branch:
      park({static_cast<std::uint32_t>(instruction.offset), active, false});
      park({pc_ + 1, lanes & ~active, false});
      return false;
    case Flow::barrier:
      state_ = State::at_barrier;
      park({pc_ + 1, lanes, false});
      return false;
    case Flow::exit:
      live_ &= ~active;
      park({pc_ + 1, lanes & ~active, false});
      return false;
    case Flow::collective:
      for_each_lane(active, [&](unsigned lane) {
        if ((warp_.narrow[instruction.sources[3]][lane] >> lane) % 2 == 0)
          throw LaneFault{lane, "the thread is not in its own member mask"};
      });
      [[fallthrough]];
    default:
      compute(instruction, active);
      ++pc_;
      return true;
  }
}

void WarpRunner::compute(const Instruction& instruction, LaneMask lanes) {
  warp_.active = lanes;
  if (lanes == live_ || instruction.flow == Flow::effect) {
    instruction.run(warp_, instruction);
  } else if (instruction.result.wide) {
    run_on_active_lanes(warp_, instruction, warp_.wide[instruction.result.index]);
  } else {
    run_on_active_lanes(warp_, instruction, warp_.narrow[instruction.result.index]);
  }
}

void WarpRunner::park(Group group) {
  if (group.lanes == 0) return;
  const auto place = std::ranges::lower_bound(groups_, group.pc, {}, &Group::pc);
  if (place != groups_.end() && place->pc == group.pc) {
    place->lanes |= group.lanes;
    place->waiting = false;
  } else {
    groups_.insert(place, group);
  }
}

LaneMask WarpRunner::guarded_lanes(const Instruction& instruction, LaneMask lanes) {
  read_guard_(warp_, instruction);
  return lanes & (instruction.guard_negated ? ~warp_.active : warp_.active);
}

bool WarpRunner::all_arrived(const Instruction& instruction, LaneMask lanes) {
  if (lanes == live_ || instruction.flow == Flow::barrier) return lanes == live_;
  LaneMask members = 0;
  for_each_lane(instruction.guarded ? guarded_lanes(instruction, lanes) : lanes,
                [&](unsigned lane) { members |= warp_.narrow[instruction.sources[3]][lane]; });
  return (members & live_ & ~lanes) == 0;
}

}  // namespace samebits::emulator
