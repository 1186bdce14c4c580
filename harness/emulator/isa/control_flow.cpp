// PTX ISA, "Control Flow Instructions", and trap from "Miscellaneous Instructions". The executor
// itself does branches and exits, and calls are inlined.
#include "harness/emulator/isa/instruction_set.hpp"

namespace samebits::emulator {
namespace {

void read_guard(Warp& warp, const Instruction& instruction) {
  const Lanes<std::uint32_t>& truths = warp.narrow(instruction.guard);
  LaneMask set = 0;
  for (unsigned lane = 0; lane < warp_size; ++lane) set |= (truths[lane] & 1) << lane;
  warp.active = set;
}

void trap(Warp& warp, const Instruction& /*instruction*/) {
  throw LaneFault{first_lane(warp.active), "it trapped"};
}

}  // namespace

void define_control_flow(InstructionSet& set) {
  set.add("@", {.plain = read_guard}, MicroOp::read_guard);
  set.add("trap", {.plain = trap});
  set.add("brkpt", {.plain = trap});
}

}  // namespace samebits::emulator
