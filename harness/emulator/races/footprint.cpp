#include "harness/emulator/races/footprint.hpp"

#include <algorithm>

namespace samebits::emulator {

bool find_footprint(const Warp& warp, const Instruction& instruction, std::size_t size,
                    Footprint& footprint) {
  const Lanes<std::uint64_t>& bases = warp.wide(instruction.source(0));
  const std::uint64_t first = bases[first_lane(warp.active)];
  Lanes<std::uint64_t> filled;
  if (warp.active != all_lanes) {
    filled.fill(first);
    for_each_lane(warp.active, [&](unsigned lane) { filled[lane] = bases[lane]; });
  }
  const Lanes<std::uint64_t>& addresses = warp.active == all_lanes ? bases : filled;

  // Distances are taken from 2^30 below the first lane, so that they are positive and fit 31 bits.
  const std::uint64_t origin = first - (1U << 30);
  std::uint64_t all_bits = 0;
  for (unsigned lane = 0; lane < warp_size; ++lane) {
    all_bits |= addresses[lane] - origin;
    footprint.offsets[lane] = static_cast<std::uint32_t>(addresses[lane] - origin);
  }
  std::uint32_t lowest = 1U << 30;
  std::uint32_t highest = 1U << 30;
  for (const std::uint32_t offset : footprint.offsets) {
    lowest = std::min(lowest, offset);
    highest = std::max(highest, offset);
  }
  for (std::uint32_t& offset : footprint.offsets) offset -= lowest;

  const auto [space, address] =
      resolve(instruction.space, origin + lowest + static_cast<std::uint64_t>(instruction.offset));
  if (all_bits >> 31 != 0 || (space != Space::global && space != Space::shared)) return false;
  footprint.extent = highest - lowest + size;
  footprint.base = warp.spaces[static_cast<std::size_t>(space)]->find(address, footprint.extent);
  return footprint.base != nullptr;
}

bool is_private(const Warp& warp, const Instruction& instruction, unsigned lane) {
  const std::uint64_t address =
      warp.wide(instruction.source(0))[lane] + static_cast<std::uint64_t>(instruction.offset);
  const Space space = resolve(instruction.space, address).first;
  return space == Space::local || space == Space::param;
}

bool is_aligned(const Warp& warp, const Instruction& instruction) {
  std::uint64_t all_bits = 0;
  for_each_lane(warp.active, [&](unsigned lane) {
    all_bits |= warp.wide(instruction.source(0))[lane] + instruction.offset;
  });
  return all_bits % instruction.alignment == 0;
}

}  // namespace samebits::emulator
