// exponential: -log(u) / rate, or from PyTorch 2.16, -log(1 - u) / rate.
#include "kernels/cuda/draw.cuh"

namespace samebits::kernels {
namespace {

template <class T>
__device__ void exponential(const ExponentialArguments& arguments) {
  using Real = Working<T>;
  constexpr bool is_f64 = std::is_same_v<Real, double>;
  constexpr Real half_epsilon = is_f64 ? 0x1p-53 : 0x1p-24;
  const auto scale = static_cast<Real>(arguments.scale);

  fill<T>(arguments.draw, DrawUniform<Real>{}, [&](Real unit) {
    const Real logarithm =
        is_f64 && arguments.log_in_f32 ? logf(static_cast<float>(unit)) : fast_log(unit);
    return static_cast<T>(scale * (unit >= 1 - half_epsilon ? -half_epsilon : logarithm));
  });
}

/// -log(1 - u). For u below 2^-8 it is a series in u, and otherwise the inverted word gives 1 - u.
template <class T>
__device__ void mirrored(const ExponentialArguments& arguments) {
  const auto mean = static_cast<float>(-arguments.scale);
  const auto draw_words = [](Philox* state) { return curand4(state); };

  fill<T>(arguments.draw, draw_words, [&](std::uint32_t word) {
    const bool is_small = word < 0xFFFFFF;
    const float unit = fmaf(static_cast<float>(is_small ? word : ~word), 0x1p-32F, 0x1p-33F);
    const float standard =
        is_small ? unit * fmaf(unit, fmaf(unit, 1.0F / 3, 0.5F), 1) : -fast_log(unit);
    return static_cast<T>(mean *
                          (std::is_same_v<T, __half> ? fmaxf(standard, 0x1p-24F) : standard));
  });
}

}  // namespace

SAMEBITS_FLOATING_KERNELS(exponential, ExponentialArguments)
SAMEBITS_KERNEL mirrored_f16(ExponentialArguments arguments) { mirrored<__half>(arguments); }
SAMEBITS_KERNEL mirrored_bf16(ExponentialArguments arguments) {
  mirrored<__nv_bfloat16>(arguments);
}
SAMEBITS_KERNEL mirrored_f32(ExponentialArguments arguments) { mirrored<float>(arguments); }

}  // namespace samebits::kernels
