// Turns what the race detector found into the RaceFault that a user reads.
#pragma once

#include <cstdint>

#include "harness/core/launch.hpp"
#include "harness/emulator/decode/program.hpp"
#include "harness/emulator/races/shadow.hpp"

namespace samebits::emulator {

/// A thread of some block, at a statement.
struct ThreadAt {
  unsigned thread;
  std::uint32_t statement;
};

/// Thrown for a `waiter` at an aligned barrier, to which the `other` thread does not come.
struct Divergence {
  enum class Cause : std::uint8_t { waits_elsewhere, fails_guard, goes_past };

  Cause cause;
  std::uint64_t block;
  ThreadAt waiter;
  ThreadAt other;
};

RaceFault fault_for(const Program& program, const LaunchConfig& config, const Timeline& timeline,
                    const Clash& clash);
RaceFault fault_for(const Program& program, const LaunchConfig& config,
                    const Divergence& divergence);

}  // namespace samebits::emulator
