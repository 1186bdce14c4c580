// Serves arange and range. An element depends on its index alone, so the grid cannot change it.
#include "kernels/cuda/common.cuh"

namespace samebits::kernels {
namespace {

template <class T, class Number>
__device__ T element(const RangeArguments<Number>& range, std::uint64_t index) {
  if constexpr (std::is_integral_v<T>) {
    return static_cast<T>(range.start + (range.step * index));
  } else {
    using Real = Working<T>;
    const auto start = static_cast<Real>(range.start);
    const auto step = static_cast<Real>(range.step);
    return static_cast<T>(fma(step, static_cast<Real>(index), start));
  }
}

/// The output starts a buffer, so it is aligned for packs.
template <class T, class Number>
__device__ void fill(const RangeArguments<Number>& range) {
  constexpr unsigned width = Pack<T>::count;
  const auto at = [&](std::uint64_t i) { return element<T>(range, range.first + i); };
  const std::uint64_t packs = range.count / width;
  for (std::uint64_t i = grid_thread(); i < packs; i += grid_threads()) {
    Pack<T> pack;
#pragma unroll
    for (unsigned lane = 0; lane < width; ++lane) pack.elements[lane] = at((i * width) + lane);
    pointer<Pack<T>>(range.out)[i] = pack;
  }
  const std::uint64_t left_over = (packs * width) + grid_thread();
  if (left_over < range.count) pointer<T>(range.out)[left_over] = at(left_over);
}

}  // namespace

SAMEBITS_KERNEL range_i32(RangeArguments<std::int64_t> range) { fill<std::int32_t>(range); }
SAMEBITS_KERNEL range_i64(RangeArguments<std::int64_t> range) { fill<std::int64_t>(range); }
SAMEBITS_KERNEL range_f16(RangeArguments<double> range) { fill<__half>(range); }
SAMEBITS_KERNEL range_bf16(RangeArguments<double> range) { fill<__nv_bfloat16>(range); }
SAMEBITS_KERNEL range_f32(RangeArguments<double> range) { fill<float>(range); }
SAMEBITS_KERNEL range_f64(RangeArguments<double> range) { fill<double>(range); }

}  // namespace samebits::kernels
