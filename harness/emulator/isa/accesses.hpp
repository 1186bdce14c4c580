// How instructions tell a launch's AccessMap of their accesses to global memory. Each call comes
// before the access, and only if the warp has such a map.
#pragma once

#include "harness/emulator/isa/warp.hpp"

namespace samebits::emulator {

enum class Direction : std::uint8_t { load, store, update };

/// The lanes each access `size` bytes, at the address in the instruction's first source.
void map_accesses(const Warp& warp, const Instruction& instruction, LaneMask lanes,
                  std::size_t size, Direction direction);

}  // namespace samebits::emulator
