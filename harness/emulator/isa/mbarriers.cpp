#include "harness/emulator/isa/mbarriers.hpp"

#include <cstdlib>
#include <cstring>

#include "harness/core/format.hpp"
#include "harness/core/text.hpp"
#include "harness/emulator/isa/copies.hpp"
#include "harness/emulator/isa/instruction_set.hpp"
#include "harness/emulator/isa/observer.hpp"

namespace samebits::emulator {
namespace {

constexpr std::int64_t max_mbarrier_count = (1 << 20) - 1;

std::byte* mbarrier_bytes(const Warp& warp, const Instruction& instruction, unsigned lane) {
  const std::uint64_t address = warp.wide(instruction.source(0))[lane];
  if (resolve(instruction.space, address).first != Space::shared)
    throw LaneFault{lane, "an mbarrier must be in shared memory"};
  return locate(warp, instruction, lane, sizeof(std::uint64_t));
}

/// Visits each mbarrier that the active lanes name, with the lanes that name it.
template <class Body>
void for_each_mbarrier(const Warp& warp, const Instruction& instruction, Body body) {
  const Lanes<std::uint64_t>& addresses = warp.wide(instruction.source(0));
  for (LaneMask left = warp.active; left != 0;) {
    const unsigned first = first_lane(left);
    LaneMask lanes = 0;
    for_each_lane(left, [&](unsigned lane) {
      if (addresses[lane] == addresses[first]) lanes |= 1U << lane;
    });
    left &= ~lanes;
    const std::byte* const bytes = mbarrier_bytes(warp, instruction, first);
    if (warp.observer != nullptr) warp.observer->uses_mbarrier(warp, instruction, lanes, bytes);
    const auto found = warp.mbarriers->find(bytes);
    if (found == warp.mbarriers->end())
      throw LaneFault{first, "its mbarrier has not been initialised"};
    body(found->second, lanes);
  }
}

std::int64_t count_in(const Warp& warp, const Instruction& instruction, unsigned lane,
                      std::int64_t least) {
  const std::int64_t count = warp.narrow(instruction.source(1))[lane];
  if (count >= least && count <= max_mbarrier_count) return count;
  throw LaneFault{lane, formatted("its count must be from {} to {}, and is {}", least,
                                  grouped(max_mbarrier_count), count)};
}

void complete_if_due(const Warp& warp, Mbarrier& mbarrier) {
  if (mbarrier.pending != 0 || mbarrier.transactions != 0) return;
  ++mbarrier.phase;
  mbarrier.pending = mbarrier.expected;
  if (warp.observer != nullptr) warp.observer->phase_completes(mbarrier.bytes);
}

/// Copies land as late as they can: when nothing else is missing for the phase to complete.
void keep_promises(Mbarrier& mbarrier) {
  const std::uint32_t phase = mbarrier.phase;
  if (std::ssize(mbarrier.promises) < mbarrier.pending) return;
  while (mbarrier.pending > 0 && mbarrier.phase == phase) {
    const auto [warp, lane, copies] = mbarrier.promises.front();
    mbarrier.promises.pop_front();
    warp->copies->land(*warp, lane, copies);
    if (warp->observer != nullptr) warp->observer->signals(*warp, 1U << lane, mbarrier.bytes);
    --mbarrier.pending;
    complete_if_due(*warp, mbarrier);
  }
}

/// The bytes get a value of their own for each count, so that a race on them can be seen.
void overwrite(const Warp& warp, const Instruction& instruction, unsigned lane, std::byte* bytes,
               std::int64_t count) {
  const std::uint64_t mark = (std::uint64_t{warp.garbage + 1} << 32) + count;
  if (warp.observer != nullptr)
    warp.observer->lane_stores(warp, instruction, lane, bytes, std::as_bytes(std::span(&mark, 1)));
  std::memcpy(bytes, &mark, sizeof mark);
}

void initialize_mbarriers(Warp& warp, const Instruction& instruction) {
  for_each_writer(warp, [&](unsigned lane) {
    std::byte* const bytes = mbarrier_bytes(warp, instruction, lane);
    const std::int64_t count = count_in(warp, instruction, lane, 1);
    overwrite(warp, instruction, lane, bytes, count);
    (*warp.mbarriers)[bytes] = {.bytes = bytes, .expected = count, .pending = count};
  });
}

void invalidate_mbarriers(Warp& warp, const Instruction& instruction) {
  for_each_writer(warp, [&](unsigned lane) {
    std::byte* const bytes = mbarrier_bytes(warp, instruction, lane);
    overwrite(warp, instruction, lane, bytes, 0);
    warp.mbarriers->erase(bytes);
  });
}

void add_transactions(Mbarrier& mbarrier, unsigned lane, std::int64_t count) {
  mbarrier.transactions += count;
  if (std::abs(mbarrier.transactions) > max_mbarrier_count)
    throw LaneFault{lane, "its mbarrier's count of transactions overflows"};
}

template <int Sign>
void count_transactions(Warp& warp, const Instruction& instruction) {
  for_each_mbarrier(warp, instruction, [&](Mbarrier& mbarrier, LaneMask lanes) {
    for_each_lane(lanes, [&](unsigned lane) {
      add_transactions(mbarrier, lane, Sign * count_in(warp, instruction, lane, 0));
      complete_if_due(warp, mbarrier);
    });
  });
}

enum class Arrival { plain, no_complete, expect_tx };

/// The result has the phase in its upper half, and in its lower the arrivals that were pending.
template <Arrival Kind, bool Drops>
void arrive_on_mbarriers(Warp& warp, const Instruction& instruction) {
  constexpr bool expects = Kind == Arrival::expect_tx;
  for_each_mbarrier(warp, instruction, [&](Mbarrier& mbarrier, LaneMask lanes) {
    LaneMask arrived = 0;  // those that the observer has yet to hear of
    const auto announce = [&] {
      if (warp.observer != nullptr && arrived != 0)
        warp.observer->signals(warp, arrived, mbarrier.bytes);
      arrived = 0;
    };
    for_each_lane(lanes, [&](unsigned lane) {
      const std::int64_t operand = count_in(warp, instruction, lane, expects ? 0 : 1);
      const std::int64_t count = expects ? 1 : operand;
      if (!mbarrier.promises.empty()) {
        announce();
        keep_promises(mbarrier);
      }
      if (expects) add_transactions(mbarrier, lane, operand);
      if (count > mbarrier.pending) {
        throw LaneFault{lane, formatted("it brings {} to an mbarrier that waits for {}",
                                        counted(count, "arrival"), mbarrier.pending)};
      }
      if (Kind == Arrival::no_complete && count == mbarrier.pending && mbarrier.transactions == 0)
        throw LaneFault{lane, "it completes the phase, which .noComplete forbids"};
      warp.wide(instruction.result())[lane] =
          (std::uint64_t{mbarrier.phase} << 32) + mbarrier.pending;
      if (Drops) mbarrier.expected -= count;
      mbarrier.pending -= count;
      arrived |= 1U << lane;
      if (mbarrier.pending > 0) return;
      announce();
      complete_if_due(warp, mbarrier);
    });
    announce();
  });
}

template <bool Increments>
void promise_arrivals(Warp& warp, const Instruction& instruction) {
  for_each_mbarrier(warp, instruction, [&](Mbarrier& mbarrier, LaneMask lanes) {
    for_each_lane(lanes, [&](unsigned lane) {
      keep_promises(mbarrier);
      if (Increments && ++mbarrier.pending > max_mbarrier_count)
        throw LaneFault{lane, "its mbarrier's count of pending arrivals overflows"};
      mbarrier.promises.push_back({&warp, lane, warp.copies->started(warp, lane)});
    });
  });
}

/// The second source is a parity, or what an arrival gave. Only its lowest bit of the phase counts.
template <unsigned PhaseBit>
void test_phases(Warp& warp, const Instruction& instruction) {
  warp.polled = 0;
  for_each_mbarrier(warp, instruction, [&](Mbarrier& mbarrier, LaneMask lanes) {
    const auto completed = [&] {
      LaneMask found = 0;
      for_each_lane(lanes, [&](unsigned lane) {
        const std::uint64_t phase =
            warp.read(instruction.source(1), instruction.def->sources[1], lane) >> PhaseBit;
        if (phase % 2 != mbarrier.phase % 2) found |= 1U << lane;
      });
      return found;
    };
    if (completed() == 0) keep_promises(mbarrier);
    const LaneMask done = completed();
    for_each_lane(lanes, [&](unsigned lane) {
      warp.narrow(instruction.result())[lane] = (done >> lane) % 2;
    });
    if (warp.observer != nullptr && done != 0)
      warp.observer->sees_phase(warp, done, mbarrier.bytes);
    warp.polled |= lanes & ~done;
  });
}

}  // namespace

/// The decoder takes out the state space, the ordering and the scope, gives each arrival a count,
/// and spells try_wait as test_wait: a try that gives up at once is as legal as any other.
void define_mbarriers(InstructionSet& set) {
  const auto define = [&](const std::string& name, InstructionDef def, unsigned oldest_gpu = 0) {
    set.add(name + ".b64", std::move(def)).oldest_gpu = oldest_gpu;
  };
  define("mbarrier.init", {{}, {b64, b32}, initialize_mbarriers});
  define("mbarrier.inval", {{}, {b64}, invalidate_mbarriers});
  define("mbarrier.expect_tx", {{}, {b64, b32}, count_transactions<1>}, 90);
  define("mbarrier.complete_tx", {{}, {b64, b32}, count_transactions<-1>}, 90);

  const auto define_arrivals = [&]<bool Drops>(const std::string& name, std::bool_constant<Drops>) {
    define(name, {{b64}, {b64, b32}, arrive_on_mbarriers<Arrival::plain, Drops>});
    define(name + ".noComplete",
           {{b64}, {b64, b32}, arrive_on_mbarriers<Arrival::no_complete, Drops>});
    define(name + ".expect_tx", {{b64}, {b64, b32}, arrive_on_mbarriers<Arrival::expect_tx, Drops>},
           90);
  };
  define_arrivals("mbarrier.arrive", std::false_type());
  define_arrivals("mbarrier.arrive_drop", std::true_type());
  define("cp.async.mbarrier.arrive", {{}, {b64}, promise_arrivals<true>});
  define("cp.async.mbarrier.arrive.noinc", {{}, {b64}, promise_arrivals<false>});

  define("mbarrier.test_wait", {{predicate}, {b64, b64}, test_phases<32>, Flow::poll});
  define("mbarrier.test_wait.parity", {{predicate}, {b64, b32}, test_phases<0>, Flow::poll});
  set.define("mbarrier.pending_count.b64", b32, {b64}, [](const Operands& x) { return x[0]; });
}

}  // namespace samebits::emulator
