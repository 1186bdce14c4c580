// Where a block lies in its grid, or a thread in its block.
#pragma once

#include <array>
#include <cstdint>
#include <string>

#include "harness/core/format.hpp"
#include "harness/core/launch.hpp"

namespace samebits::emulator {

using Coordinates = std::array<std::uint32_t, 3>;

/// `index` counts along x, then y, then z.
inline Coordinates place_in(Extent extent, std::uint64_t index) {
  return {static_cast<std::uint32_t>(index % extent.x),
          static_cast<std::uint32_t>(index / extent.x % extent.y),
          static_cast<std::uint32_t>(index / extent.x / extent.y)};
}

/// "5", or "(1, 2, 0)" if the extent has several dimensions.
inline std::string place_text(Extent extent, std::uint64_t index) {
  if (extent.count() == extent.x) return std::to_string(index);
  const auto [x, y, z] = place_in(extent, index);
  return formatted("({}, {}, {})", x, y, z);
}

}  // namespace samebits::emulator
