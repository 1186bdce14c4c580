// Where the active lanes of a load or a store point, found for the whole warp at once.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "harness/emulator/isa/warp.hpp"

namespace samebits::emulator {

using Offsets = std::array<std::uint32_t, warp_size>;

/// The bytes of an access whose lanes all lie close together in one allocation.
struct Footprint {
  std::byte* base;
  std::size_t extent;
  Offsets offsets;  ///< from `base`; an inactive lane has that of an active one
};

/// False for lanes that lie apart, and for private memory. Alignment is not checked.
bool find_footprint(const Warp& warp, const Instruction& instruction, std::size_t size,
                    Footprint& footprint);

bool is_aligned(const Warp& warp, const Instruction& instruction);

/// No other thread can reach a thread's local memory, or change a kernel's parameters.
bool is_private(const Warp& warp, const Instruction& instruction, unsigned lane);

}  // namespace samebits::emulator
