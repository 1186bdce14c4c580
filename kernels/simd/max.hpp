// Elements are compared as integer keys in a total order, -inf < ... < -0 < +0 < ... < inf < NaN,
// so the lanes may meet them in any order.
#pragma once

#include <cstdint>
#include <limits>
#include <type_traits>

#include "kernels/simd/elements.hpp"

namespace samebits::simd::SAMEBITS_INSTRUCTION_SET {

template <class T>
struct Order {
  using Key = std::make_signed_t<Bits<T>>;

  static constexpr Key magnitude_mask = std::numeric_limits<Key>::max();
  static constexpr int fraction_bits = std::is_same_v<T, Half>       ? 10
                                       : std::is_same_v<T, BFloat16> ? 7
                                       : std::is_same_v<T, float>    ? 23
                                                                     : 52;

  /// From sign and magnitude to two's complement, and back again.
  template <class V>
  static V reflect(V bits) {
    if constexpr (std::is_integral_v<T>) return bits;
    return bits < 0 ? bits ^ magnitude_mask : bits;
  }

  template <class V>
  static V keys_at(const std::byte* in, std::uint64_t index) {
    const V bits = load<V>(in, index);
    if constexpr (std::is_integral_v<T>) {
      return bits;
    } else {
      constexpr Key infinity = magnitude_mask >> fraction_bits << fraction_bits;
      constexpr Key quiet_nan = infinity | (Key{1} << (fraction_bits - 1));
      return (bits & magnitude_mask) > infinity ? splat<V>(quiet_nan) : reflect(bits);
    }
  }
};

template <class V>
V larger(V a, V b) {
  return a > b ? a : b;
}

/// Calls visit<V>(index) for vectors that cover `count` elements. Meeting an element twice cannot
/// change a maximum, so the last vector may overlap the one before.
template <class Key, class Visit>
void cover(std::uint64_t count, Visit visit) {
  using V = Vector<Key>;
  if (count < lanes<V>) {
    for (std::uint64_t i = 0; i < count; ++i) visit.template operator()<Vector<Key, 1>>(i);
    return;
  }
  for (std::uint64_t i = 0; i + lanes<V> < count; i += lanes<V>) visit.template operator()<V>(i);
  visit.template operator()<V>(count - lanes<V>);
}

template <class T>
void raise_one_element(const std::byte* in, std::uint64_t count, std::byte* best) {
  using Key = typename Order<T>::Key;
  using One = Vector<Key, 1>;
  One key = Order<T>::template keys_at<One>(best, 0);
  auto keys = splat<Vector<Key>>(key[0]);
  cover<Key>(count, [&]<class V>(std::uint64_t i) {
    if constexpr (lanes<V> == 1) {
      key = larger(key, Order<T>::template keys_at<V>(in, i));
    } else {
      keys = larger(keys, Order<T>::template keys_at<V>(in, i));
    }
  });
  if (count >= lanes<Vector<Key>>) {
    for (unsigned i = 0; i < lanes<Vector<Key>>; ++i) key = larger(key, One{keys[i]});
  }
  store(best, 0, Order<T>::reflect(key));
}

template <class T>
void raise_each_element(const std::byte* in, std::uint64_t count, std::byte* best) {
  cover<typename Order<T>::Key>(count, [=]<class V>(std::uint64_t i) {
    const V key =
        larger(Order<T>::template keys_at<V>(best, i), Order<T>::template keys_at<V>(in, i));
    store(best, i, Order<T>::reflect(key));
  });
}

}  // namespace samebits::simd::SAMEBITS_INSTRUCTION_SET
