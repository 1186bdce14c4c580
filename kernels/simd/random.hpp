// random and randint. A row of draws passes through a few short loops, all in 64-bit lanes.
#pragma once

#include <array>
#include <cstdint>
#include <type_traits>

#include "kernels/simd/samplers.hpp"

namespace samebits::simd::SAMEBITS_INSTRUCTION_SET {

using I64 = Vector<std::int64_t>;
using Numbers = std::array<U64, row_length / lanes<U64>>;

inline void load_draws(const Row* draw, unsigned value, bool wide, Numbers& numbers) {
  for (unsigned i = 0; i < numbers.size(); ++i) {
    const unsigned thread = i * lanes<U64>;
    numbers[i] = wide ? (load_widened(draw[2 * value], thread) << 32) |
                            load_widened(draw[(2 * value) + 1], thread)
                      : load_widened(draw[value], thread);
  }
}

/// Paddle parks each draw in the tensor's working type, which costs it bits.
template <class T>
void park(Numbers& numbers, std::uint64_t largest) {
  for (U64& bits : numbers) {
    if constexpr (std::is_integral_v<T>) {
      bits = convert<std::uint64_t>(convert<T>(bits)) & largest;
    } else {
      const F64 parked = convert<double>(convert<Lane<Working<T>>>(bits));
      const auto saturates = parked >= static_cast<double>(largest);
      bits = saturates ? splat<U64>(largest) : convert<std::uint64_t>(saturates ? 0 : parked);
    }
  }
}

inline U64 multiply_high(U64 a, U64 b) {
  const U64 low = multiply_low_words(a, b);
  const U64 middle = multiply_low_words(a >> 32, b) + (low >> 32);
  const U64 other_middle = multiply_low_words(a, b >> 32) + (middle & 0xFFFFFFFF);
  return multiply_low_words(a >> 32, b >> 32) + (middle >> 32) + (other_middle >> 32);
}

/// Barrett's reduction: the estimate of the quotient is right, or short by one.
inline void reduce(Numbers& numbers, std::uint64_t span, std::uint64_t largest) {
  const U64 divisor = splat<U64>(span);
  const U64 inverse = splat<U64>(largest / span);
  for (U64& number : numbers) {
    const U64 rest =
        number - (largest >> 32 != 0
                      ? multiply_high(number, inverse) * divisor
                      : multiply_low_words(multiply_low_words(number, inverse) >> 32, divisor));
    number = rest >= divisor ? rest - divisor : rest;
  }
}

template <class T>
void store_numbers(const Numbers& numbers, std::int64_t low, std::byte* out) {
  const auto at = [&](unsigned thread) {
    return as<I64>(numbers[thread / lanes<U64>] + static_cast<std::uint64_t>(low));
  };
  if constexpr (sizeof(T) == 8) {
    for (unsigned i = 0; i < row_length; i += lanes<U64>) store(out, i, convert<T>(at(i)));
  } else {
    using Staging = std::conditional_t<std::is_integral_v<T>, std::int32_t, float>;
    for (unsigned i = 0; i < row_length; i += lanes<U32>) {
      const auto staged = join(convert<Staging>(at(i)), convert<Staging>(at(i + lanes<U64>)));
      if constexpr (std::is_integral_v<T>) {
        store(out, i, convert<T>(staged));
      } else {
        store(out, i, narrow<T>(staged));
      }
    }
  }
}

template <class T>
void sample(const Random random, const Tile& tile) {
  const std::uint64_t largest = random.wide ? ~std::uint64_t{0} : 0xFFFFFFFF;
  Numbers numbers;
  for (unsigned value = 0; value < (random.wide ? 2 : 4); ++value) {
    load_draws(tile.draw, value, random.wide, numbers);
    if (random.through_working_type) park<T>(numbers, largest);
    if (random.span != 0) reduce(numbers, random.span, largest);
    store_numbers<T>(numbers, random.low, tile.out[value]);
  }
}

}  // namespace samebits::simd::SAMEBITS_INSTRUCTION_SET
