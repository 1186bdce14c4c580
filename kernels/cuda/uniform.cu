#include "kernels/cuda/draw.cuh"

namespace samebits::kernels {
namespace {

template <class T>
__device__ void uniform(const UniformArguments& arguments) {
  using Real = Working<T>;
  const auto low = static_cast<Real>(arguments.low);
  const auto high = static_cast<Real>(arguments.high);
  const auto width = static_cast<Real>(arguments.width);
  const auto wrapped = static_cast<T>(static_cast<Real>(arguments.wrapped));
  const bool wrap_unit_draw = arguments.wrap_unit_draw != 0;

  fill<T>(arguments.draw, DrawUniform<Real>{}, [&](Real unit) {
    const auto value = static_cast<T>(fma(unit, width, low));
    const bool is_high = static_cast<Real>(value) == high;
    const bool wraps = wrap_unit_draw ? unit == 1 : is_high;
    return wraps ? wrapped : value;
  });
}

}  // namespace

SAMEBITS_FLOATING_KERNELS(uniform, UniformArguments)

}  // namespace samebits::kernels
