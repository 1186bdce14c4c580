// Random123's Philox, in loops that the compiler vectorises.
#include <Random123/philox.h>

#include <Random123/uniform.hpp>

#include "suites/benchmarks/workload.hpp"

namespace samebits::benchmarks {
namespace {

void fill_one_stream(float* out, std::uint32_t seed) {
  for (std::uint32_t draw = 0; draw < cpu_elements / 4; ++draw, out += 4) {
    const auto words = r123::Philox4x32()({{draw, 0, 0, 0}}, {{seed, 0}});
    for (std::size_t lane = 0; lane < 4; ++lane) out[lane] = r123::u01<float>(words[lane]);
  }
}

void fill_grid(float* out, std::uint32_t seed) {
  constexpr std::size_t threads = h100_threads;
  for (std::uint32_t draw = 0; 4 * threads * draw < cpu_elements; ++draw, out += 4 * threads) {
    for (std::uint32_t thread = 0; thread < threads; ++thread) {
      const auto words = r123::Philox4x32()({{draw, 0, thread, 0}}, {{seed, 0}});
      for (std::size_t lane = 0; lane < 4; ++lane)
        out[(lane * threads) + thread] = r123::u01<float>(words[lane]);
    }
  }
}

void one_stream(benchmark::State& state) { measure_peer(state, fill_one_stream); }
void grid(benchmark::State& state) { measure_peer(state, fill_grid); }

BENCHMARK(one_stream)->Name("random123-stream/uniform/f32")->UseRealTime();
BENCHMARK(grid)->Name("random123-grid/uniform/f32")->UseRealTime();

}  // namespace
}  // namespace samebits::benchmarks
