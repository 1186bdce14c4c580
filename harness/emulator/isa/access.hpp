// What loads, stores and atomics share.
#pragma once

#include <cstddef>
#include <cstdint>

#include "harness/emulator/isa/forms.hpp"

namespace samebits::emulator {

/// The bytes that one lane of an access means. Throws LaneFault if they are out of bounds or
/// misaligned.
std::byte* locate(const Warp& warp, const Instruction& instruction, unsigned lane,
                  std::size_t size);

/// When lanes write to one place, PTX does not say in which order.
template <class Body>
void for_each_writer(const Warp& warp, Body body) {
  for (unsigned turn = 0; turn < warp_size; ++turn) {
    const unsigned lane = turn ^ warp.lane_order;
    if ((warp.active >> lane) % 2 == 1) body(lane);
  }
}

}  // namespace samebits::emulator
