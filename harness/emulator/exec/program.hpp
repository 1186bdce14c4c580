// A kernel decoded for execution. A register is an array of 32 lanes, a literal is a register that
// starts out filled, and an instruction is a function that computes all lanes of one result.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "harness/emulator/exec/memory.hpp"
#include "harness/emulator/ptx/ptx.hpp"

namespace samebits::emulator {

inline constexpr unsigned warp_size = 32;

/// Bit i stands for lane i.
using LaneMask = std::uint32_t;
inline constexpr LaneMask all_lanes = 0xFFFFFFFF;

template <class Storage>
struct alignas(64) Lanes : std::array<Storage, warp_size> {};

/// 64-bit values live in the wide registers; all others, predicates too, in the narrow ones.
struct Slot {
  std::uint32_t index = 0;
  bool wide = false;
};

struct Registers {
  std::vector<Lanes<std::uint32_t>> narrow;
  std::vector<Lanes<std::uint64_t>> wide;
};

/// The special registers that depend on the launch, each with an x, a y and a z.
enum class Special : std::uint8_t { tid, ntid, ctaid, nctaid, dynamic_smem_size };

struct SpecialRegister {
  Special which;
  unsigned axis;
  std::uint32_t index;  ///< among the narrow registers
};

/// The predicates that a block's threads have brought to a barrier.
struct Votes {
  std::uint32_t threads = 0;
  std::uint32_t true_ones = 0;
};

struct BarrierVotes {
  Votes arriving;
  Votes latest;  ///< of the barrier that opened last
};

/// What an instruction can see and change.
struct Warp {
  Lanes<std::uint32_t>* narrow;
  Lanes<std::uint64_t>* wide;
  std::array<const AddressSpace*, 4> spaces;  ///< by Space; the local one is an array, by lane
  BarrierVotes* votes;
  LaneMask active;
  std::uint32_t garbage;  ///< for a result that PTX leaves undefined
  unsigned lane_order;    ///< lanes write in the order of their numbers xor this
  bool tolerates_unspecified_results;
};

/// Thrown by an instruction. The executor adds where it happened.
struct LaneFault {
  unsigned lane;
  std::string problem;
};

struct Instruction;
struct Form;

/// May write inactive lanes of its result: the executor puts them back.
using Handler = void (*)(Warp&, const Instruction&);

enum class Flow : std::uint8_t {
  compute,
  effect,      ///< has no result
  collective,  ///< computes, once the lanes in its member mask have all arrived
  branch,
  barrier,
  exit,
};

struct Instruction {
  Handler run = nullptr;
  std::array<std::uint32_t, 4> sources{};  ///< of a collective, the last is the member mask
  Slot result;
  Flow flow = Flow::compute;
  Space space = Space::global;  ///< of a memory access
  std::uint8_t alignment = 0;
  bool guarded = false;
  bool guard_negated = false;
  std::uint16_t straight_run = 0;  ///< how many from here on only compute, and have no guard
  std::uint32_t guard = 0;
  std::uint32_t statement = 0;
  std::int64_t offset = 0;  ///< added to an address, or the instruction that a branch goes to
  const Form* form = nullptr;
};

struct Program {
  Entry entry;
  std::vector<Instruction> code;  ///< ends with an exit
  Registers initial_registers;
  std::vector<SpecialRegister> specials;
  std::vector<Slot> variables;  ///< the registers that the PTX declares
  bool has_barrier = false;

  /// It has atomics or volatile accesses, so one thread may wait for another without a barrier.
  bool communicates = false;
};

/// Throws NotModelled, naming the instruction and its line, for anything not modelled exactly.
Program decode(Entry entry);

}  // namespace samebits::emulator
