// arange and range.
#pragma once

#include <cstdint>
#include <cstring>

#include "kernels/simd/elements.hpp"

namespace samebits::simd::SAMEBITS_INSTRUCTION_SET {

/// Stores elements(i) at every multiple i of its length, and of the last as much as fits.
template <class Elements>
void fill_vectors(std::uint64_t count, std::byte* out, Elements elements) {
  using V = decltype(elements(0));
  std::uint64_t i = 0;
  for (; i + lanes<V> <= count; i += lanes<V>) store(out, i, elements(i));
  const V last = elements(i);
  std::memcpy(out + (i * sizeof(Lane<V>)), &last, (count - i) * sizeof(Lane<V>));
}

/// first, first + 1, and so on, each rounded once.
template <class Real>
Real indices_from(std::uint64_t first) {
  using Narrow = Like<std::int32_t, Real>;
  if (first <= 0x7FFFFFFF - lanes<Real>) {
    return convert<Lane<Real>>(static_cast<std::int32_t>(first) + lane_numbers<Narrow>());
  }
  const auto from = [](std::uint64_t index) {
    return convert<Lane<Real>>(index + lane_numbers<U64>());
  };
  if constexpr (lanes<Real> == lanes<U64>) {
    return from(first);
  } else {
    return join(from(first), from(first + lanes<U64>));
  }
}

template <class T>
void fill_range(Range<double> range, std::uint64_t first, std::uint64_t count, std::byte* out) {
  using Real = Working<T>;
  const auto start = splat<Real>(range.start);
  const auto step = splat<Real>(range.step);
  fill_vectors(count, out, [&](std::uint64_t i) {
    return narrow<T>(fma(step, indices_from<Real>(first + i), start));
  });
}

/// Unsigned, since the arithmetic wraps.
template <class T>
void fill_range(Range<std::int64_t> range, std::uint64_t first, std::uint64_t count,
                std::byte* out) {
  using V = Vector<Bits<T>>;
  const auto step = static_cast<std::uint64_t>(range.step);
  const V starts = splat<V>(range.start) + (splat<V>(step) * lane_numbers<V>());
  fill_vectors(count, out, [&](std::uint64_t i) { return starts + splat<V>(step * (first + i)); });
}

}  // namespace samebits::simd::SAMEBITS_INSTRUCTION_SET
