// linspace: the first half counts up from the start, and the second down from the end.
#include "kernels/cuda/common.cuh"

namespace samebits::kernels {
namespace {

template <class T>
constexpr bool is_16_bit_float = !std::is_integral_v<T> && sizeof(T) == 2;

/// Up to PyTorch 2.14, a 16-bit float is rounded after each operation, so nothing fuses.
template <class T, bool RoundsEachOperation = is_16_bit_float<T>>
__device__ void linspace(const LinspaceArguments& line) {
  using Real = Working<T>;
  const auto rounded = [](Real value) {
    return RoundsEachOperation ? static_cast<Real>(static_cast<T>(value)) : value;
  };
  const auto start = static_cast<Real>(line.start);
  const auto end = static_cast<Real>(line.end);
  const Real step = rounded(rounded(end - start) / rounded(static_cast<Real>(line.size - 1)));

  for (std::uint64_t slot = grid_thread(); slot < line.count; slot += grid_threads()) {
    const std::uint64_t index = line.first + slot;
    const bool counts_up = index < line.size / 2;
    const Real count = rounded(static_cast<Real>(counts_up ? index : line.size - 1 - index));
    const Real from = counts_up ? start : end;
    const Real signed_step = counts_up ? step : -step;
    T* const out = pointer<T>(line.out) + slot;
    if constexpr (RoundsEachOperation) {
      *out = static_cast<T>(from + rounded(signed_step * count));
    } else if constexpr (std::is_integral_v<T> && sizeof(T) < 4) {
      *out = static_cast<T>(static_cast<std::int32_t>(fma(signed_step, count, from)));
    } else {
      *out = static_cast<T>(fma(signed_step, count, from));
    }
  }
}

}  // namespace

SAMEBITS_FLOATING_KERNELS(linspace, LinspaceArguments)
SAMEBITS_INTEGER_KERNELS(linspace, LinspaceArguments)
SAMEBITS_KERNEL fused_f16(LinspaceArguments line) { linspace<__half, false>(line); }
SAMEBITS_KERNEL fused_bf16(LinspaceArguments line) { linspace<__nv_bfloat16, false>(line); }

}  // namespace samebits::kernels
