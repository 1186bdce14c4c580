// Thread t takes the groups t, t + T, t + 2T, ... of `width` neighbouring elements.
#include "kernels/cuda/draw.cuh"

namespace samebits::kernels {
namespace {

/// A group of two still takes four words.
__device__ std::uint64_t words_per_group(std::uint64_t width) { return width == 8 ? 8 : 4; }

/// `first_wave` counts waves of groups here. A draw whose four elements make an aligned pack of the
/// window is visited whole.
template <class Visit>
__device__ void for_each_packed(const DrawArguments& window, std::uint64_t width, Visit visit) {
  const bool has_packs = width >= 4 && window.first % 4 == 0;
  const std::uint64_t start = ((window.first_wave * grid_threads()) + grid_thread()) * width;
  if (start >= window.end) return;
  Philox state = stream_of(window, grid_thread(), window.first_wave * words_per_group(width));
  for (std::uint64_t group = start; group < window.end; group += grid_threads() * width) {
    for (std::uint64_t first = group; first < group + width; first += 4) {
      const float4 units = curand_uniform4(&state);
      if (has_packs && first >= window.first && first + 4 <= window.end) {
        visit(first - window.first, Pack<float, 4>{units.x, units.y, units.z, units.w});
        continue;
      }
      for (std::uint64_t lane = 0; lane < 4 && lane < width; ++lane) {
        const std::uint64_t index = first + lane;
        if (index >= window.first && index < window.end)
          visit(index - window.first, Pack<float, 1>{lane_of(units, lane)});
      }
    }
  }
}

template <class Visit>
__device__ void for_each_permuted(const DrawArguments& window, std::uint64_t width, Visit visit) {
  const std::uint64_t threads = pointer<const Permutation>(window.permutation)->threads;
  for_each_position(window, [&](std::uint64_t slot, std::uint64_t position) {
    const std::uint64_t group = position / width;
    const std::uint64_t word = (group / threads * words_per_group(width)) + (position % width);
    Philox state = stream_of(window, group % threads, word);
    visit(slot, Pack<float, 1>{curand_uniform(&state)});
  });
}

template <class T>
__device__ void dropout(const DropoutArguments& arguments) {
  using Real = Working<T>;
  const auto keep = static_cast<Real>(arguments.keep);
  const auto scale = static_cast<Real>(arguments.scale);

  const auto result = [&](T value, bool kept) {
    if (arguments.form == DropoutArguments::multiply)
      return static_cast<T>(static_cast<Real>(value) * (kept ? 1.0F : 0.0F) * scale);
    if (!kept) return from_integer<T>(0);
    if (arguments.form == DropoutArguments::copy) return value;
    return static_cast<T>(static_cast<Real>(value) * scale);
  };

  const auto visit = [&]<unsigned Count>(std::uint64_t slot, Pack<float, Count> units) {
    Pack<bool, Count> kept;
    for (unsigned i = 0; i < Count; ++i) kept.elements[i] = units.elements[i] < keep;
    if (arguments.form == DropoutArguments::mask) {
      pointer<Pack<bool, Count>>(arguments.draw.out)[slot / Count] = kept;
      return;
    }
    Pack<T, Count> pack = pointer<const Pack<T, Count>>(arguments.in)[slot / Count];
    for (unsigned i = 0; i < Count; ++i)
      pack.elements[i] = result(pack.elements[i], kept.elements[i]);
    pointer<Pack<T, Count>>(arguments.draw.out)[slot / Count] = pack;
  };

  if (arguments.width == 1) {
    for_each_variate(arguments.draw, DrawUniform<float>{},
                     [&](std::uint64_t slot, float unit) { visit(slot, Pack<float, 1>{unit}); });
  } else if (arguments.draw.permutation == 0) {
    for_each_packed(arguments.draw, arguments.width, visit);
  } else {
    for_each_permuted(arguments.draw, arguments.width, visit);
  }
}

}  // namespace

SAMEBITS_FLOATING_KERNELS(dropout, DropoutArguments)

}  // namespace samebits::kernels
