#pragma once

#include <cstdint>
#include <vector>

#include "harness/emulator/isa/forms.hpp"

namespace samebits::emulator {

/// Runs one warp. Lanes that branch apart form groups, and the group with the lowest program
/// counter runs first, so they meet again where their paths join.
class WarpRunner {
 public:
  enum class State { ready, at_barrier, finished };

  WarpRunner(const Program& program, const Warp& warp, std::uint64_t step_limit)
      : program_(&program), warp_(warp), step_limit_(step_limit) {}

  /// Starts over from the first instruction.
  void reset(LaneMask lanes);

  /// Runs that many instructions, or until every lane has exited or reached a barrier. Throws
  /// LaneFault.
  void run(std::uint64_t steps);

  void leave_barrier();

  [[nodiscard]] State state() const { return state_; }
  [[nodiscard]] bool has_started() const { return steps_ > 0; }
  [[nodiscard]] Warp& warp() { return warp_; }

  /// The statement that was running when run() threw.
  [[nodiscard]] const Statement& statement() const;

 private:
  struct Group {
    std::uint32_t pc;
    LaneMask lanes;
    bool waiting;  ///< for the other lanes to reach this barrier or collective
  };

  std::vector<Group>::iterator next_group();

  /// Lanes may meet at different instructions of one kind, as in the two arms of a branch. Returns
  /// whether some did.
  bool meet_across_branches();
  void run_group(Group group, std::uint32_t next_group_pc, std::uint64_t last_step);

  /// `active` are the lanes that pass the guard, and of a branch only some. Returns whether the
  /// group goes on as one.
  bool step(const Instruction& instruction, LaneMask lanes, LaneMask active);
  void compute(const Instruction& instruction, LaneMask lanes);
  void park(Group group);
  [[nodiscard]] LaneMask guarded_lanes(const Instruction& instruction, LaneMask lanes);
  [[nodiscard]] bool all_arrived(const Instruction& instruction, LaneMask lanes);

  const Program* program_;
  Warp warp_;
  Handler read_guard_ = guard_reader();
  std::uint64_t step_limit_;
  std::uint64_t steps_ = 0;
  std::uint64_t turns_given_ = 0;
  std::uint32_t pc_ = 0;
  LaneMask live_ = 0;
  State state_ = State::finished;
  std::vector<Group> groups_;  ///< by program counter
};

}  // namespace samebits::emulator
