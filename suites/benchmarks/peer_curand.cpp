// cuRAND on the CPU: its library's host generator, and its device header compiled for the host.
// Neither gives a GPU's normals.
#define QUALIFIERS static inline  // how the header is told that it is not compiled for a GPU

#include <cuda_runtime.h>
#include <curand.h>
#include <curand_kernel.h>

#include "suites/benchmarks/workload.hpp"

namespace samebits::benchmarks {
namespace {

void host_generator(benchmark::State& state) {
  curandGenerator_t generator = nullptr;
  if (curandCreateGeneratorHost(&generator, CURAND_RNG_PSEUDO_PHILOX4_32_10) != 0) {
    return state.SkipWithError("cuRAND has no host generator");
  }
  measure_peer(state, [&](float* out, std::uint32_t /*seed*/) {
    if (curandGenerateNormal(generator, out, cpu_elements, 0, 1) != 0)
      state.SkipWithError("cuRAND's host generator failed");
  });
  curandDestroyGenerator(generator);
}

/// The frameworks' kernel, one thread after another.
template <float4 (*Draw)(curandStatePhilox4_32_10_t*)>
void thread_by_thread(benchmark::State& state) {
  measure_peer(state, [](float* out, std::uint32_t seed) {
    constexpr std::size_t threads = h100_threads;
    for (std::size_t thread = 0; thread < threads; ++thread) {
      curandStatePhilox4_32_10_t stream;
      curand_init(seed, thread, 0, &stream);
      for (std::size_t i = thread; i < cpu_elements; i += 4 * threads) {
        const float4 values = Draw(&stream);
        out[i] = values.x;
        out[i + threads] = values.y;
        out[i + (2 * threads)] = values.z;
        out[i + (3 * threads)] = values.w;
      }
    }
  });
}

BENCHMARK(host_generator)->Name("curand-host/normal/f32")->UseRealTime();
BENCHMARK(thread_by_thread<curand_uniform4>)->Name("curand-header/uniform/f32")->UseRealTime();
BENCHMARK(thread_by_thread<curand_normal4>)->Name("curand-header/normal/f32")->UseRealTime();

}  // namespace
}  // namespace samebits::benchmarks
