#include "harness/compute/ops/simd_max.hpp"

#include <algorithm>
#include <limits>

#include "harness/compute/ops/simd_draws.hpp"

namespace samebits {
namespace {

constexpr std::uint64_t slab_elements = 1 << 20;

std::span<const kernels::Strides::Axis> axes_of(const kernels::Strides& strides) {
  return std::span(strides.axes).first(strides.rank);
}

std::uint64_t first_input_of(std::uint64_t output, const kernels::Strides& kept) {
  std::uint64_t input = 0;
  for (const auto [size, stride] : axes_of(kept)) {
    input += output % size * stride;
    output /= size;
  }
  return input;
}

std::uint64_t output_of(std::uint64_t input, const kernels::Strides& kept) {
  std::uint64_t output = 0;
  std::uint64_t weight = 1;
  for (const auto [size, stride] : axes_of(kept)) {
    if (size > 1) output += input / stride % size * weight;
    weight *= size;
  }
  return output;
}

void fill_with_lowest(DType dtype, std::span<std::byte> out) {
  visit_common(dtype, [&]<class T>() {
    std::ranges::fill(elements_as<T>(out),
                      reference::element_from<T>(-std::numeric_limits<float>::infinity()));
  });
}

}  // namespace

void reduce_with_simd(const simd::Kernels& kernels, const Input& input,
                      const kernels::Strides& kept, const kernels::Strides& reduced, Window window,
                      std::span<std::byte> out) {
  const simd::Type type = simd_type(input.dtype);
  const std::size_t size = size_of(input.dtype);
  // The vectors run along the innermost axis, whether that is reduced or kept.
  const bool reduces_rows = reduced.axes[0].stride == 1;
  const std::uint64_t row = (reduces_rows ? reduced : kept).axes[0].size;

  const auto meet = [&](Window run, const std::byte* in) {
    const std::uint64_t output = output_of(run.first, kept);
    const auto [first, count] = intersection({output, reduces_rows ? 1 : run.count}, window);
    if (count == 0) return;
    std::byte* const best = &out[(first - window.first) * size];
    if (reduces_rows) {
      kernels.raise_one(type, in, run.count, best);
    } else {
      kernels.raise_each(type, in + ((first - output) * size), count, best);
    }
  };

  std::uint64_t end = first_input_of(window.end() - 1, kept) + 1;
  for (const auto [length, stride] : axes_of(reduced)) end += (length - 1) * stride;

  fill_with_lowest(input.dtype, out);
  for (std::uint64_t next = first_input_of(window.first, kept); next < end;) {
    const Window slab{next, std::min(slab_elements, end - next)};
    const Bytes bytes = input.read(slab);
    while (next < slab.end()) {
      const Window run{next, std::min(row - (next % row), slab.end() - next)};
      meet(run, &bytes[(next - slab.first) * size]);
      next = run.end();
    }
  }
}

}  // namespace samebits
