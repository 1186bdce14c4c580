// What the ops share: running the reference on every element, sizing a grid, and naming a kernel.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>

#include "harness/compute/devices/device.hpp"
#include "harness/core/format.hpp"
#include "harness/core/parallel.hpp"
#include "harness/core/tensor.hpp"
#include "kernels/cuda/arguments.hpp"

namespace samebits {

/// Stores element(index) for each index in the window, on all cores.
template <class Element>
void compute_each(Window window, std::span<std::byte> out, Element element) {
  constexpr std::uint64_t batch = 1 << 14;
  const auto results = elements_as<decltype(element(0))>(out);
  parallel_for(ceil_div(window.count, batch), [&](std::uint64_t task, unsigned) {
    const std::uint64_t end = std::min(window.count, (task + 1) * batch);
    for (std::uint64_t i = task * batch; i < end; ++i) results[i] = element(window.first + i);
  });
}

/// A thread per item, as far as the cap allows.
inline std::uint64_t grid_for(std::uint64_t items, std::int64_t cap) {
  return std::min(ceil_div(items, kernels::block_threads), static_cast<std::uint64_t>(cap));
}

/// ENTRY_DTYPE in MODULE.cu, where the entry is named as the module unless it is given. Integer
/// dtypes of one width share a kernel.
inline KernelName kernel_for(std::string_view module, DType dtype, std::string_view entry = {}) {
  const std::string stored_as =
      is_floating(dtype) ? std::string(name_of(dtype)) : formatted("i{}", 8 * size_of(dtype));
  return {std::string(module), formatted("{}_{}", entry.empty() ? module : entry, stored_as)};
}

}  // namespace samebits
