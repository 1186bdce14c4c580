// The driver's copies and fills. Only a blocking copy makes the host wait.
#include "harness/frontends/cuda/calls.hpp"

namespace samebits::stand_in {
namespace {

cudaMemcpyKind direction_between(CUmemorytype from, CUmemorytype to) {
  if (from == CU_MEMORYTYPE_UNIFIED || to == CU_MEMORYTYPE_UNIFIED) return cudaMemcpyDefault;
  if (from == CU_MEMORYTYPE_HOST)
    return to == CU_MEMORYTYPE_HOST ? cudaMemcpyHostToHost : cudaMemcpyHostToDevice;
  return to == CU_MEMORYTYPE_HOST ? cudaMemcpyDeviceToHost : cudaMemcpyDeviceToDevice;
}

/// Takes CUDA_MEMCPY2D or CUDA_MEMCPY3D.
template <class Copy>
void copy_rows(Device& device, const Copy& copy) {
  const auto start = [](CUmemorytype type, const void* on_host, CUdeviceptr on_device) {
    return type == CU_MEMORYTYPE_HOST ? address_of(on_host) : std::uint64_t{on_device};
  };
  Rows to{start(copy.dstMemoryType, copy.dstHost, copy.dstDevice), copy.dstPitch};
  Rows from{start(copy.srcMemoryType, copy.srcHost, copy.srcDevice), copy.srcPitch};
  to.address += (copy.dstY * copy.dstPitch) + copy.dstXInBytes;
  from.address += (copy.srcY * copy.srcPitch) + copy.srcXInBytes;
  const cudaMemcpyKind direction = direction_between(copy.srcMemoryType, copy.dstMemoryType);
  if constexpr (requires { copy.Depth; }) {
    to.slice_pitch = checked_product(copy.dstHeight, copy.dstPitch);
    from.slice_pitch = checked_product(copy.srcHeight, copy.srcPitch);
    to.address += copy.dstZ * to.slice_pitch;
    from.address += copy.srcZ * from.slice_pitch;
    device.allocations.copy(to, from, {copy.WidthInBytes, copy.Height, copy.Depth}, direction);
  } else {
    device.allocations.copy(to, from, {copy.WidthInBytes, copy.Height}, direction);
  }
}

template <class Value>
void fill_with(Device& device, Rows rows, Value value, std::size_t width, std::size_t height = 1) {
  device.allocations.fill(rows, {checked_product(width, sizeof value), height},
                          std::as_bytes(std::span(&value, 1)));
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
#pragma GCC visibility push(default)
extern "C" {

CUresult cuMemcpy(CUdeviceptr to, CUdeviceptr from, std::size_t size) {
  return driver_call([&](Device& device) {
    device.allocations.copy({to}, {from}, {size}, cudaMemcpyDefault);
    device.synchronize();
  });
}

CUresult cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, std::size_t size, CUstream stream) {
  return driver_call([&](Device& device) {
    device.streams[stream];
    device.allocations.copy({to}, {from}, {size}, cudaMemcpyDefault);
  });
}

CUresult cuMemcpyHtoD(CUdeviceptr to, const void* from, std::size_t size) {
  return driver_call([&](Device& device) {
    device.allocations.copy({to}, {address_of(from)}, {size}, cudaMemcpyHostToDevice);
    device.synchronize();
  });
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void* from, std::size_t size, CUstream stream) {
  return driver_call([&](Device& device) {
    device.streams[stream];
    device.allocations.copy({to}, {address_of(from)}, {size}, cudaMemcpyHostToDevice);
  });
}

CUresult cuMemcpyDtoH(void* to, CUdeviceptr from, std::size_t size) {
  return driver_call([&](Device& device) {
    device.allocations.copy({address_of(to)}, {from}, {size}, cudaMemcpyDeviceToHost);
    device.synchronize();
  });
}

CUresult cuMemcpyDtoHAsync(void* to, CUdeviceptr from, std::size_t size, CUstream stream) {
  return driver_call([&](Device& device) {
    device.streams[stream];
    device.allocations.copy({address_of(to)}, {from}, {size}, cudaMemcpyDeviceToHost);
  });
}

CUresult cuMemcpyDtoD(CUdeviceptr to, CUdeviceptr from, std::size_t size) {
  return driver_call([&](Device& device) {
    device.allocations.copy({to}, {from}, {size}, cudaMemcpyDeviceToDevice);
    device.synchronize();
  });
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, std::size_t size, CUstream stream) {
  return driver_call([&](Device& device) {
    device.streams[stream];
    device.allocations.copy({to}, {from}, {size}, cudaMemcpyDeviceToDevice);
  });
}

CUresult cuMemcpy2D(const CUDA_MEMCPY2D* copy) {
  return driver_call([&](Device& device) {
    copy_rows(device, at(copy));
    device.synchronize();
  });
}

CUresult cuMemcpy2DAsync(const CUDA_MEMCPY2D* copy, CUstream stream) {
  return driver_call([&](Device& device) {
    device.streams[stream];
    copy_rows(device, at(copy));
  });
}

CUresult cuMemcpy2DUnaligned(const CUDA_MEMCPY2D* copy) { return cuMemcpy2D(copy); }

CUresult cuMemcpy3D(const CUDA_MEMCPY3D* copy) {
  return driver_call([&](Device& device) {
    copy_rows(device, at(copy));
    device.synchronize();
  });
}

CUresult cuMemcpy3DAsync(const CUDA_MEMCPY3D* copy, CUstream stream) {
  return driver_call([&](Device& device) {
    device.streams[stream];
    copy_rows(device, at(copy));
  });
}

CUresult cuMemsetD8(CUdeviceptr to, std::uint8_t value, std::size_t count) {
  return driver_call([&](Device& device) { fill_with(device, {to}, value, count); });
}

CUresult cuMemsetD8Async(CUdeviceptr to, std::uint8_t value, std::size_t count, CUstream stream) {
  return driver_call([&](Device& device) {
    device.streams[stream];
    fill_with(device, {to}, value, count);
  });
}

CUresult cuMemsetD16(CUdeviceptr to, std::uint16_t value, std::size_t count) {
  return driver_call([&](Device& device) { fill_with(device, {to}, value, count); });
}

CUresult cuMemsetD16Async(CUdeviceptr to, std::uint16_t value, std::size_t count, CUstream stream) {
  return driver_call([&](Device& device) {
    device.streams[stream];
    fill_with(device, {to}, value, count);
  });
}

CUresult cuMemsetD32(CUdeviceptr to, std::uint32_t value, std::size_t count) {
  return driver_call([&](Device& device) { fill_with(device, {to}, value, count); });
}

CUresult cuMemsetD32Async(CUdeviceptr to, std::uint32_t value, std::size_t count, CUstream stream) {
  return driver_call([&](Device& device) {
    device.streams[stream];
    fill_with(device, {to}, value, count);
  });
}

CUresult cuMemsetD2D8(CUdeviceptr to, std::size_t pitch, std::uint8_t value, std::size_t width,
                      std::size_t height) {
  return driver_call([&](Device& device) { fill_with(device, {to, pitch}, value, width, height); });
}

CUresult cuMemsetD2D8Async(CUdeviceptr to, std::size_t pitch, std::uint8_t value, std::size_t width,
                           std::size_t height, CUstream stream) {
  return driver_call([&](Device& device) {
    device.streams[stream];
    fill_with(device, {to, pitch}, value, width, height);
  });
}

CUresult cuMemsetD2D16(CUdeviceptr to, std::size_t pitch, std::uint16_t value, std::size_t width,
                       std::size_t height) {
  return driver_call([&](Device& device) { fill_with(device, {to, pitch}, value, width, height); });
}

CUresult cuMemsetD2D16Async(CUdeviceptr to, std::size_t pitch, std::uint16_t value,
                            std::size_t width, std::size_t height, CUstream stream) {
  return driver_call([&](Device& device) {
    device.streams[stream];
    fill_with(device, {to, pitch}, value, width, height);
  });
}

CUresult cuMemsetD2D32(CUdeviceptr to, std::size_t pitch, std::uint32_t value, std::size_t width,
                       std::size_t height) {
  return driver_call([&](Device& device) { fill_with(device, {to, pitch}, value, width, height); });
}

CUresult cuMemsetD2D32Async(CUdeviceptr to, std::size_t pitch, std::uint32_t value,
                            std::size_t width, std::size_t height, CUstream stream) {
  return driver_call([&](Device& device) {
    device.streams[stream];
    fill_with(device, {to, pitch}, value, width, height);
  });
}

}  // extern "C"
#pragma GCC visibility pop
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

}  // namespace samebits::stand_in
