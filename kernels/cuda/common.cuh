// Floating-point convention: write each wanted fusion as fma(), and leave ptxas no multiply and
// add to fuse. The emulator reads the PTX, so a fusion made after it would go unseen.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <cstdint>
#include <type_traits>

#include "kernels/cuda/arguments.hpp"

// C linkage gives each kernel a name that the host can spell. Room for four blocks on a
// multiprocessor is what PyTorch's samplers ask for; left to guess, ptxas spills to fit in more.
#define SAMEBITS_KERNEL extern "C" __global__ __launch_bounds__(block_threads, 4) void

// NOLINTBEGIN(bugprone-macro-parentheses): a template's name cannot be parenthesized

/// Defines NAME_f16 and so on, each of which calls NAME<T>.
#define SAMEBITS_FLOATING_KERNELS(name, Arguments)                                     \
  SAMEBITS_KERNEL name##_f16(Arguments arguments) { name<__half>(arguments); }         \
  SAMEBITS_KERNEL name##_bf16(Arguments arguments) { name<__nv_bfloat16>(arguments); } \
  SAMEBITS_KERNEL name##_f32(Arguments arguments) { name<float>(arguments); }          \
  SAMEBITS_KERNEL name##_f64(Arguments arguments) { name<double>(arguments); }

/// The same for integers. Those of one width share a kernel, since they share bits.
#define SAMEBITS_INTEGER_KERNELS(name, Arguments)                                    \
  SAMEBITS_KERNEL name##_i8(Arguments arguments) { name<std::int8_t>(arguments); }   \
  SAMEBITS_KERNEL name##_i16(Arguments arguments) { name<std::int16_t>(arguments); } \
  SAMEBITS_KERNEL name##_i32(Arguments arguments) { name<std::int32_t>(arguments); } \
  SAMEBITS_KERNEL name##_i64(Arguments arguments) { name<std::int64_t>(arguments); }

// NOLINTEND(bugprone-macro-parentheses)

namespace samebits::kernels {

template <class T>
using Working = std::conditional_t<std::is_same_v<T, double>, double, float>;

template <class T>
__device__ T* pointer(Address address) {
  return static_cast<T*>(__cvta_global_to_generic(address));
}

/// Neighbouring elements that one instruction loads or stores. By default it fills the widest.
template <class T, unsigned Count = 16 / sizeof(T)>
struct alignas(Count * sizeof(T)) Pack {
  static constexpr unsigned count = Count;

  T elements[Count];  // NOLINT(modernize-avoid-c-arrays): std::array is host-only
};

__device__ inline std::uint64_t grid_threads() { return std::uint64_t{gridDim.x} * block_threads; }

__device__ inline std::uint64_t grid_thread() {
  return (std::uint64_t{blockIdx.x} * block_threads) + threadIdx.x;
}

__device__ inline std::uint64_t offset_of(std::uint64_t index, const Strides& strides) {
  std::uint64_t offset = 0;
  std::uint64_t axis = 0;
#pragma unroll 1
  for (; axis + 1 < strides.rank; ++axis) {
    offset += index % strides.axes[axis].size * strides.axes[axis].stride;
    index /= strides.axes[axis].size;
  }
  return offset + (index * strides.axes[axis].stride);
}

/// The type that a whole number passes through on its way into a tensor of T.
template <class T>
using Staging = std::conditional_t<std::is_integral_v<T>, T, Working<T>>;

template <class T, class Integer>
__device__ T from_integer(Integer value) {
  return static_cast<T>(static_cast<Staging<T>>(value));
}

}  // namespace samebits::kernels
