// From a tile's words to its elements, for the samplers that start from uniform reals.
#pragma once

#include <cstdint>
#include <type_traits>

#include "kernels/simd/device_math.hpp"
#include "kernels/simd/elements.hpp"

namespace samebits::simd::SAMEBITS_INSTRUCTION_SET {

/// How many values one draw yields.
template <class Real>
constexpr unsigned values_per_draw = 16 / sizeof(Lane<Real>);

/// Half a vector of words, one to each 64-bit lane.
inline U64 load_widened(const Row& row, unsigned thread) {
  return convert<std::uint64_t>(load<Like<std::uint32_t, U64>>(&row, thread));
}

/// In (0, 1]. Scaling by a power of two is exact, so both forms round alike.
template <class Words>
auto unit_of_word(Words words) {
  if constexpr (has_fma && std::is_same_v<Words, U32>) {
    return fma(convert<float>(words), splat<F32>(0x1p-32), splat<F32>(0x1p-33));
  } else {
    return (convert<float>(words) * 0x1p-32F) + 0x1p-33F;
  }
}

template <class Real>
Real unit_variate(const Row* draw, unsigned value, unsigned thread) {
  if constexpr (std::is_same_v<Real, F32>) {
    return unit_of_word(load<U32>(&draw[value], thread));
  } else {
    const U64 bits =
        load_widened(draw[2 * value], thread) ^ (load_widened(draw[(2 * value) + 1], thread) << 21);
    // Only the outer addition rounds.
    return (small_to_f64(bits >> 1) * 0x1p-52) + ((small_to_f64(bits & 1) * 0x1p-53) + 0x1p-54);
  }
}

/// Stores transform(unit) for every value of the tile.
template <class Real, class Transform>
void transform_units(const Tile& tile, Transform transform) {
  const Row* const draw = tile.draw;
  for (unsigned value = 0; value < values_per_draw<Real>; ++value) {
    std::byte* const out = tile.out[value];
    for (unsigned thread = 0; thread < row_length; thread += lanes<Real>) {
      store(out, thread, transform(unit_variate<Real>(draw, value, thread)));
    }
  }
}

/// Stores transform(unit, in, thread). The draws are f32 whatever the working type.
template <class Real, class Transform>
void transform_inputs(const Tile& tile, Transform transform) {
  for (unsigned value = 0; value < 4; ++value) {
    const Row* const row = &tile.draw[value];
    const std::byte* const in = tile.in[value];
    std::byte* const out = tile.out[value];
    for (unsigned thread = 0; thread < row_length; thread += lanes<Real>) {
      const auto unit = unit_of_word(load<Like<std::uint32_t, Real>>(row, thread));
      store(out, thread, transform(convert<Lane<Real>>(unit), in, thread));
    }
  }
}

/// Elements of 1 where the mask is set, and of 0 elsewhere.
template <class T, class Mask>
auto ones_where(Mask mask) {
  if constexpr (std::is_integral_v<T>) {
    return convert<T>(mask & 1);
  } else {
    return narrow<T>(splat<Working<T>>(1)) & convert<Bits<T>>(mask);
  }
}

template <class T>
void sample(const Uniform uniform, const Tile& tile) {
  using Real = Working<T>;
  const auto low = splat<Real>(uniform.low);
  const auto high = splat<Real>(uniform.high);
  const auto width = splat<Real>(uniform.width);
  const auto wrapped = splat<Real>(uniform.wrapped);
  transform_units<Real>(tile, [&](Real unit) {
    const Real value = fma(unit, width, low);
    if (uniform.wraps_unit_draw) return narrow<T>(unit == 1 ? wrapped : value);
    return narrow<T>(rounded<T>(value) == high ? wrapped : value);
  });
}

/// The angle of the Box-Muller pair that starts at `value`, in the form that direction() takes.
template <class Real>
auto angle_of(const Row* draw, unsigned value, unsigned thread) {
  if constexpr (std::is_same_v<Real, F32>) {
    constexpr float step = 0x1.921FB6p-30F;  // 2 pi / 2^32
    const F32 word = convert<float>(load<U32>(&draw[value + 1], thread));
    return phase_of(fma(word, splat<F32>(step), splat<F32>(step / 2)));
  } else {
    return 2 * unit_variate<F64>(draw, value + 1, thread);
  }
}

inline SineCosine<F32> direction(Phase phase) { return fast_sincos(phase); }
inline SineCosine<F64> direction(F64 half_turns) { return sincospi(half_turns); }

template <class T>
void sample(const Normal normal, const Tile& tile) {
  using Real = Working<T>;
  constexpr unsigned vectors = row_length / lanes<Real>;
  const auto mean = splat<Real>(normal.mean);
  const auto deviation = splat<Real>(normal.deviation);
  const Row* const draw = tile.draw;
  for (unsigned value = 0; value < values_per_draw<Real>; value += 2) {
    // The turns of short loops can overlap, and their constants stay in registers.
    std::array<Real, vectors> logarithms;
    for (unsigned i = 0; i < vectors; ++i)
      logarithms[i] = log(unit_variate<Real>(draw, value, i * lanes<Real>));
    std::array<decltype(angle_of<Real>(draw, 0, 0)), vectors> angles;
    for (unsigned i = 0; i < vectors; ++i) angles[i] = angle_of<Real>(draw, value, i * lanes<Real>);

    std::byte* const even = tile.out[value];
    std::byte* const odd = tile.out[value + 1];
    for (unsigned i = 0; i < vectors; ++i) {
      const Real radius = sqrt(-2 * logarithms[i]);
      const auto [sine, cosine] = direction(angles[i]);
      store(even, i * lanes<Real>, narrow<T>(fma(radius * sine, deviation, mean)));
      store(odd, i * lanes<Real>, narrow<T>(fma(radius * cosine, deviation, mean)));
    }
  }
}

inline F32 framework_log(F32 x, bool /*in_f32*/) { return fast_log(x); }

inline F64 framework_log(F64 x, bool in_f32) {
  if (!in_f32) return log(x);
  const auto narrowed = convert<float>(x);
  return convert<double>(low_half(log(join(narrowed, narrowed))));
}

/// scale log(1 - u). For u below 2^-8 the logarithm is a series in u, and otherwise the inverted
/// word gives 1 - u.
template <class T>
void sample_mirrored_exponential(F32 scale, const Tile& tile) {
  const auto least = splat<F32>(std::is_same_v<T, Half> ? 0x1p-24 : 0);
  for (unsigned value = 0; value < 4; ++value) {
    const Row* const row = &tile.draw[value];
    std::byte* const out = tile.out[value];
    for (unsigned thread = 0; thread < row_length; thread += lanes<F32>) {
      const auto words = load<U32>(row, thread);
      const auto is_small = words < 0xFFFFFFU;
      const F32 unit = unit_of_word(is_small ? words : ~words);
      const F32 series = unit * horner(unit, 1.0F / 3, 0.5F, 1.0F);
      const F32 logarithm = is_small ? -(series < least ? least : series) : fast_log(unit);
      store(out, thread, narrow<T>(scale * logarithm));
    }
  }
}

template <class T>
void sample(const Exponential exponential, const Tile& tile) {
  using Real = Working<T>;
  if constexpr (std::is_same_v<Real, F32>) {
    if (exponential.mirrors_draw) {
      sample_mirrored_exponential<T>(splat<F32>(exponential.scale), tile);
      return;
    }
  }
  // Keeps the result above zero.
  const auto half_epsilon = splat<Real>(std::is_same_v<T, double> ? 0x1p-53 : 0x1p-24);
  const auto scale = splat<Real>(exponential.scale);
  transform_units<Real>(tile, [&](Real unit) {
    const Real logarithm = framework_log(unit, exponential.takes_log_in_f32);
    return narrow<T>(scale * (unit >= 1 - half_epsilon ? -half_epsilon : logarithm));
  });
}

template <class T>
void sample(const Bernoulli bernoulli, const Tile& tile) {
  using Real = Working<T>;
  const auto p = splat<Real>(bernoulli.p);
  transform_units<Real>(tile, [&](Real unit) {
    if constexpr (!std::is_integral_v<T>) {
      if (bernoulli.thresholds_uniform) {
        const Real stored = rounded<T>(unit == 1 ? 0 : unit);
        return narrow<T>(stored == p ? stored : stored < p ? splat<Real>(1) : 0);
      }
    }
    return ones_where<T>(unit < p);
  });
}

template <class T>
void sample(TensorBernoulli /*unused*/, const Tile& tile) {
  using Real = Working<T>;
  transform_inputs<Real>(tile, [](Real unit, const std::byte* in, unsigned thread) {
    return ones_where<T>(unit <= load<Real>(in, thread));
  });
}

template <class T>
void sample(const Dropout dropout, const Tile& tile) {
  using enum Dropout::Form;
  using Real = Working<T>;
  const auto keep = splat<Real>(dropout.keep);
  const auto scale = splat<Real>(dropout.scale);
  if (dropout.form == mask) {
    transform_inputs<Real>(tile, [&](Real unit, const std::byte*, unsigned) {
      return ones_where<std::int8_t>(unit < keep);
    });
    return;
  }
  transform_inputs<Real>(tile, [&](Real unit, const std::byte* in, unsigned thread) {
    auto x = load<Stored<T>>(in, thread);
    if (dropout.form == multiply)
      return narrow<T>(settled(widen<T>(x) * (unit < keep ? splat<Real>(1) : 0) * scale));
    if (dropout.form == select) x = narrow<T>(settled(widen<T>(x) * scale));
    return x & convert<Bits<T>>(unit < keep);
  });
}

}  // namespace samebits::simd::SAMEBITS_INSTRUCTION_SET
