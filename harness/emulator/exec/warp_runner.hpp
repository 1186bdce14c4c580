// Runs one warp, and keeps track of the lanes that have branched apart.
#pragma once

#include <cstdint>
#include <vector>

#include "harness/emulator/decode/program.hpp"

namespace samebits::emulator {

/// Lanes that branch apart form groups, and the group with the lowest program
/// counter runs first, so they meet again where their paths join.
class WarpRunner {
 public:
  enum class State { ready, waiting, finished };

  WarpRunner(const Program& program, const Warp& warp, std::uint64_t step_limit)
      : program_(&program), warp_(warp), step_limit_(step_limit) {}

  /// Starts over from the first instruction.
  void reset(LaneMask lanes);

  /// Runs that many instructions, or until the warp has exited or waits. Throws
  /// LaneFault.
  void run(std::uint64_t steps);

  /// Makes the warp ready if what it waits for has happened.
  void resume_if_released();

  [[nodiscard]] State state() const { return state_; }
  [[nodiscard]] bool has_started() const { return steps_ > 0; }
  [[nodiscard]] LaneMask live_lanes() const { return live_; }
  [[nodiscard]] Warp& warp() { return warp_; }

  /// The statement that the warp ran last, or at which run() threw.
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
  void run_jointly(const Instruction& model, const std::vector<Group>& guests, LaneMask lanes);
  void run_group(Group group, std::uint32_t next_group_pc, std::uint64_t last_step);

  /// Runs an instruction that does more than compute. `active` are those of `lanes` that pass the
  /// guard. Returns whether the group goes on running; if not, it has been parked.
  bool step(const Instruction& instruction, LaneMask lanes, LaneMask active);
  void compute(const Instruction& instruction, LaneMask lanes);
  void park(Group group);
  [[nodiscard]] LaneMask guarded_lanes(const Instruction& instruction, LaneMask lanes);
  [[nodiscard]] LaneMask members_of(const Instruction& instruction, LaneMask lanes) const;
  [[nodiscard]] bool all_arrived(const Instruction& instruction, LaneMask lanes);

  const Program* program_;
  Warp warp_;
  std::uint64_t step_limit_;
  std::uint64_t steps_ = 0;
  std::uint64_t turns_given_ = 0;
  std::uint32_t pc_ = 0;
  LaneMask live_ = 0;
  State state_ = State::finished;
  std::vector<Group> groups_;  ///< by program counter
};

}  // namespace samebits::emulator
