// torch.Tensor.uniform_ in f32, as one might write it from PyTorch's source.
#include <curand_kernel.h>

#include <cstdint>

extern "C" __global__ void my_uniform(float* out, std::uint64_t n, std::uint64_t seed,
                                      std::uint64_t offset, float low, float high) {
  const std::uint64_t threads = std::uint64_t{gridDim.x} * blockDim.x;
  std::uint64_t index = (std::uint64_t{blockIdx.x} * blockDim.x) + threadIdx.x;
  curandStatePhilox4_32_10_t state;
  curand_init(seed, index, offset, &state);

  const auto store = [&](float unit) {
    const float value = fmaf(unit, high - low, low);
#ifdef FAULTY
    if (index < n) out[index] = value;  // cuRAND's units reach 1, so this can be `high`
#else
    if (index < n) out[index] = value == high ? low : value;
#endif
    index += threads;
  };
  while (index < n) {
    const float4 units = curand_uniform4(&state);
    store(units.x);
    store(units.y);
    store(units.z);
    store(units.w);
  }
}
