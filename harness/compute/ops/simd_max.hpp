// The host side of the vector max. It reads the input once, in order and a slab at a time.
#pragma once

#include <cstddef>
#include <span>

#include "harness/core/input.hpp"
#include "kernels/cuda/arguments.hpp"
#include "kernels/simd/kernels.hpp"

namespace samebits {

/// `kept` and `reduced` are the input's axes, with neighbours merged. The window is not empty.
void reduce_with_simd(const simd::Kernels& kernels, const Input& input,
                      const kernels::Strides& kept, const kernels::Strides& reduced, Window window,
                      std::span<std::byte> out);

}  // namespace samebits
