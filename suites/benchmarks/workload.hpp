// What samebits and its peers are all asked for.
#pragma once

#include <benchmark/benchmark.h>

#include <array>
#include <cstdint>
#include <memory>

namespace samebits::benchmarks {

inline constexpr std::uint32_t h100_cap = 1056;
inline constexpr std::uint32_t h100_threads = h100_cap * 256;

/// Four whole f32 draws of each thread.
inline constexpr std::uint32_t cpu_elements = 16 * h100_threads;

inline void count_elements(benchmark::State& state, std::uint64_t elements) {
  state.counters["elements"] = static_cast<double>(elements);
  state.SetItemsProcessed(state.iterations() * static_cast<std::int64_t>(elements));
}

/// Times fill(out, seed). The output is aligned as samebits aligns its own.
template <class Fill>
void measure_peer(benchmark::State& state, Fill fill) {
  struct alignas(64) Output {
    std::array<float, cpu_elements> values;
  };
  const auto out = std::make_unique<Output>();
  std::uint32_t seed = 0;
  while (state.KeepRunning()) {
    fill(out->values.data(), ++seed);
    benchmark::DoNotOptimize(out->values.data());
  }
  count_elements(state, cpu_elements);
}

}  // namespace samebits::benchmarks
