// The Philox4x32-10 generator, as this example's own ops use it.
#pragma once

#include <array>
#include <cstdint>

/// The word at a position of one thread's Philox4x32-10 stream, as a float in [0, 1).
inline float unit_draw(std::uint64_t seed, std::uint64_t thread, std::uint64_t position) {
  const auto low = [](std::uint64_t bits) { return static_cast<std::uint32_t>(bits); };
  const auto high = [](std::uint64_t bits) { return static_cast<std::uint32_t>(bits >> 32); };
  std::array words{low(position / 4), high(position / 4), low(thread), high(thread)};
  std::array key{low(seed), high(seed)};
  for (int round = 0; round < 10; ++round) {
    const std::uint64_t first = std::uint64_t{0xD2511F53} * words[0];
    const std::uint64_t second = std::uint64_t{0xCD9E8D57} * words[2];
    words = {high(second) ^ words[1] ^ key[0], low(second), high(first) ^ words[3] ^ key[1],
             low(first)};
    key = {key[0] + 0x9E3779B9, key[1] + 0xBB67AE85};
  }
  const float unit = static_cast<float>(words[position % 4]) * 0x1p-32F + 0x1p-33F;
  return unit == 1 ? 0 : unit;
}
