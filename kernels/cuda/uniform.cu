#include "kernels/cuda/draw.cuh"

namespace samebits::kernels {
namespace {

template <class T>
__device__ void uniform(const UniformArguments& arguments) {
  using Real = Working<T>;
  const auto low = static_cast<Real>(arguments.low);
  const auto width = static_cast<Real>(arguments.width);
  const auto wrapped = static_cast<T>(static_cast<Real>(arguments.wrapped));
  const bool wrap_unit_draw = arguments.wrap_unit_draw != 0;
  const auto excluded = static_cast<Real>(wrap_unit_draw ? 1 : arguments.high);

  fill<T>(arguments.draw, DrawUniform<Real>{}, [&](Real unit) {
    const auto value = static_cast<T>(fma(unit, width, low));
    const Real watched = wrap_unit_draw ? unit : static_cast<Real>(value);
    return watched == excluded ? wrapped : value;
  });
}

}  // namespace

SAMEBITS_FLOATING_KERNELS(uniform, UniformArguments)

}  // namespace samebits::kernels
