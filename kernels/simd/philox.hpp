// Philox4x32-10 for a row of threads.
#pragma once

#include <array>
#include <cstdint>

#include "kernels/simd/kernels.hpp"
#include "kernels/simd/vector.hpp"

namespace samebits::simd::SAMEBITS_INSTRUCTION_SET {

/// Each word sits in the low half of a 64-bit lane, where the widening multiply reads it. The high
/// halves fill with rubbish that nothing reads, so no round has to shuffle or mask.
struct Counters {
  U64 x, y, z, w;

  void mix(U64 key_low, U64 key_high) {
    const U64 p = multiply_low_words(x, splat<U64>(0xD2511F53));
    const U64 q = multiply_low_words(z, splat<U64>(0xCD9E8D57));
    *this = {(q >> 32) ^ y ^ key_low, q, (p >> 32) ^ w ^ key_high, p};
  }
};

inline void draw_rows(std::uint64_t seed, std::uint64_t block, std::uint64_t first_thread,
                      Row* out) {
  constexpr unsigned rounds = 10;
  // A round waits for the one before, so several sets of threads take turns.
  constexpr unsigned sets = 4;
  constexpr unsigned step = sets * lanes<U64>;

  for (unsigned first = 0; first < row_length; first += step) {
    std::array<Counters, sets> counters;
#pragma GCC unroll 8
    for (unsigned set = 0; set < sets; ++set) {
      // A pair of sets has the even and the odd threads of one vector of words.
      const std::uint64_t thread = first_thread + first + (set / 2 * lanes<U32>)+(set % 2);
      counters[set] = {splat<U64>(block), splat<U64>(block >> 32),
                       thread + (2 * lane_numbers<U64>()), splat<U64>(first_thread >> 32)};
    }
#pragma GCC unroll 10
    for (std::uint64_t round = 0; round < rounds; ++round) {
#pragma GCC unroll 8
      for (Counters& set : counters) {
        set.mix(splat<U64>(seed + (round * 0x9E3779B9)),
                splat<U64>((seed >> 32) + (round * 0xBB67AE85)));
      }
    }
#pragma GCC unroll 8
    for (unsigned set = 0; set < sets; set += 2) {
      const auto put = [&](Row& row, U64 even, U64 odd) {
        store(&row, first + (set * lanes<U64>), as<U32>((even & 0xFFFFFFFF) | (odd << 32)));
      };
      put(out[0], counters[set].x, counters[set + 1].x);
      put(out[1], counters[set].y, counters[set + 1].y);
      put(out[2], counters[set].z, counters[set + 1].z);
      put(out[3], counters[set].w, counters[set + 1].w);
    }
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
