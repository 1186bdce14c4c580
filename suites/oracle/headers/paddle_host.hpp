// As much of Paddle's host classes as its distribution_helper.h uses. It stands in for their
// headers, because the CPU wheel has no GPUContext to link against.
#pragma once

#include <cuda_runtime.h>

#include <cstdint>
#include <utility>

#include <paddle/common/ddim.h>
#include <paddle/phi/common/data_type.h>

namespace phi {

using common::DDim;

struct DenseTensor {
  void* address;
  std::int64_t elements;

  [[nodiscard]] std::int64_t numel() const { return elements; }

  // A header names these, in a function that no sampler calls.
  [[nodiscard]] const void* data() const { return address; }
  static DataType dtype() { return DataType::UNDEFINED; }
};

struct Generator {
  std::uint64_t seed;
  std::uint64_t offset;

  std::pair<std::uint64_t, std::uint64_t> IncrementOffset(std::uint64_t increment) {
    return {seed, std::exchange(offset, offset + increment)};
  }
};

struct GPUContext {
  struct Place {
    static int GetDeviceId() { return 0; }
  };

  Generator* generator;

  template <class T>
  T* Alloc(DenseTensor* tensor) const {
    return static_cast<T*>(tensor->address);
  }
  [[nodiscard]] Generator* GetGenerator() const { return generator; }
  static Place GetPlace() { return {}; }
  static cudaStream_t stream() { return nullptr; }
};

namespace backends::gpu {

inline cudaDeviceProp GetDeviceProperties(int device) {
  cudaDeviceProp properties{};
  cudaGetDeviceProperties(&properties, device);
  return properties;
}

}  // namespace backends::gpu
}  // namespace phi
