// Philox4x32-10 for a row of threads.
#pragma once

#include <array>
#include <cstdint>

#include "kernels/simd/kernels.hpp"
#include "kernels/simd/vector.hpp"

namespace samebits::simd::SAMEBITS_INSTRUCTION_SET {

struct Key {
  std::uint32_t low;
  std::uint32_t high;
};

inline Key key_of_round(std::uint64_t seed, std::uint32_t round) {
  return {static_cast<std::uint32_t>(seed) + (round * 0x9E3779B9),
          static_cast<std::uint32_t>(seed >> 32) + (round * 0xBB67AE85)};
}

/// Each word sits in the low half of a 64-bit lane, where the widening multiply reads it. The high
/// halves fill with rubbish that nothing reads, so no round has to shuffle or mask.
struct Counters {
  U64 x, y, z, w;

  [[nodiscard]] U64 p() const { return multiply_low_words(x, splat<U64>(0xD2511F53)); }
  [[nodiscard]] U64 q() const { return multiply_low_words(z, splat<U64>(0xCD9E8D57)); }

  void mix(Key key) { *this = {(q() >> 32) ^ y ^ key.low, q(), (p() >> 32) ^ w ^ key.high, p()}; }
};

/// The low or the high word of each lane, from `even` and `odd` by turns.
template <unsigned Word>
U32 zip_words(U64 even, U64 odd) {
  return with_indices<lanes<U32>>([&]<unsigned... I>() {
    return __builtin_shufflevector(as<U32>(even), as<U32>(odd),
                                   (I - (I % 2) + Word) + (I % 2 * lanes<U32>)...);
  });
}

/// The words have to be brought together anyway, so the last round does that first.
inline void finish(const Counters& even, const Counters& odd, Key key, Row* out, unsigned thread) {
  store(&out[0], thread, zip_words<1>(even.q(), odd.q()) ^ zip_words<0>(even.y, odd.y) ^ key.low);
  store(&out[1], thread, zip_words<0>(even.q(), odd.q()));
  store(&out[2], thread, zip_words<1>(even.p(), odd.p()) ^ zip_words<0>(even.w, odd.w) ^ key.high);
  store(&out[3], thread, zip_words<0>(even.p(), odd.p()));
}

/// Unless it is inlined early, GCC finds that it has no effect and drops the call.
[[gnu::always_inline]] inline void prefetch_outputs(const Tile& tile, unsigned first,
                                                    unsigned count) {
  constexpr std::size_t cache_line = 64;
  const std::size_t end = (first + count) * tile.out_size;
  for (std::size_t at = first * tile.out_size; at < end; at += cache_line) {
#pragma GCC unroll 4
    for (const std::byte* row : tile.out) __builtin_prefetch(row + at, /*for writing*/ 1);
  }
}

inline void draw_rows(std::uint64_t seed, std::uint64_t block, std::uint64_t first_thread, Row* out,
                      const Tile& upcoming) {
  constexpr std::uint32_t last_round = 9;
  const auto every_other_thread = [&](unsigned first) {
    return Counters{splat<U64>(block), splat<U64>(block >> 32),
                    first_thread + first + (2 * lane_numbers<U64>()),
                    splat<U64>(first_thread >> 32)};
  };
  for (unsigned first = 0; first < row_length; first += 2 * lanes<U32>) {
    prefetch_outputs(upcoming, first, 2 * lanes<U32>);
    // A round waits for the one before, so four sets of threads take turns.
    const unsigned second = first + lanes<U32>;
    std::array sets{every_other_thread(first), every_other_thread(first + 1),
                    every_other_thread(second), every_other_thread(second + 1)};
#pragma GCC unroll 9
    for (std::uint32_t round = 0; round < last_round; ++round) {
#pragma GCC unroll 4
      for (Counters& set : sets) set.mix(key_of_round(seed, round));
    }
    finish(sets[0], sets[1], key_of_round(seed, last_round), out, first);
    finish(sets[2], sets[3], key_of_round(seed, last_round), out, second);
  }
}

/// A transposition is log2(Rows) perfect shuffles.
template <unsigned Rows>
void interleave_rows(const Row* in, Row* out) {
  for (unsigned first = 0; first < row_length; first += lanes<U32>) {
    std::array<U32, Rows> words;
#pragma GCC unroll 8
    for (unsigned row = 0; row < Rows; ++row) words[row] = load<U32>(&in[row], first);
#pragma GCC unroll 3
    for (unsigned done = 1; done < Rows; done *= 2) {
      const std::array<U32, Rows> before = words;
#pragma GCC unroll 4
      for (unsigned i = 0; i < Rows / 2; ++i) {
        words[2 * i] = zip<0>(before[i], before[i + (Rows / 2)]);
        words[(2 * i) + 1] = zip<1>(before[i], before[i + (Rows / 2)]);
      }
    }
#pragma GCC unroll 8
    for (unsigned i = 0; i < Rows; ++i) store(out, (first * Rows) + (i * lanes<U32>), words[i]);
  }
}

}  // namespace samebits::simd::SAMEBITS_INSTRUCTION_SET
