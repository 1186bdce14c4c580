// The runtime's functions that allocate, free and describe memory.
#include <algorithm>

#include "harness/frontends/cuda/calls.hpp"
#include "harness/frontends/cuda/hints.hpp"

namespace samebits::stand_in {
namespace {

void* allocate_visible(Device& device, std::size_t size, Allocation::Kind kind, unsigned flags) {
  return size == 0 ? nullptr : pointer_to(device.allocations.allocate(size, kind, flags));
}

void free_after_waiting(Device& device, void* pointer, Allocation::Kind kind) {
  if (pointer == nullptr) return;
  device.synchronize();
  device.allocations.release(address_of(pointer), kind);
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
#pragma GCC visibility push(default)
extern "C" {

cudaError_t cudaMemGetInfo(std::size_t* free, std::size_t* total) {
  return runtime_call([&](Device& device) {
    if (free != nullptr) *free = device.free_memory();
    if (total != nullptr) *total = total_memory;
  });
}

cudaError_t cudaMalloc(void** pointer, std::size_t size) {
  return runtime_call([&](Device& device) { at(pointer) = pointer_to(device.allocate(size)); });
}

cudaError_t cudaMallocPitch(void** pointer, std::size_t* pitch, std::size_t width,
                            std::size_t height) {
  return runtime_call([&](Device& device) {
    at(pitch) = pitch_for(checked_product(1, width));
    at(pointer) = pointer_to(device.allocate(checked_product(height, *pitch)));
  });
}

cudaError_t cudaMalloc3D(cudaPitchedPtr* pointer, cudaExtent extent) {
  return runtime_call([&](Device& device) {
    const std::uint64_t pitch = pitch_for(checked_product(1, extent.width));
    const std::uint64_t size = checked_product(extent.depth, checked_product(extent.height, pitch));
    at(pointer) = {pointer_to(device.allocate(size)), pitch, extent.width, extent.height};
  });
}

cudaError_t cudaMallocManaged(void** pointer, std::size_t size, unsigned flags) {
  return runtime_call([&](Device& device) {
    at(pointer) = allocate_visible(device, size, Allocation::Kind::managed, flags);
  });
}

cudaError_t cudaFree(void* pointer) {
  return runtime_call(
      [&](Device& device) { free_after_waiting(device, pointer, Allocation::Kind::device); });
}

cudaError_t cudaHostAlloc(void** pointer, std::size_t size, unsigned flags) {
  return runtime_call([&](Device& device) {
    at(pointer) = allocate_visible(device, size, Allocation::Kind::pinned, flags);
  });
}

cudaError_t cudaMallocHost(void** pointer, std::size_t size) {
  return cudaHostAlloc(pointer, size, cudaHostAllocDefault);
}

cudaError_t cudaFreeHost(void* pointer) {
  return runtime_call(
      [&](Device& device) { free_after_waiting(device, pointer, Allocation::Kind::pinned); });
}

cudaError_t cudaHostRegister(void* pointer, std::size_t size, unsigned flags) {
  return runtime_call(
      [&](Device& device) { device.allocations.register_host(address_of(pointer), size, flags); });
}

cudaError_t cudaHostUnregister(void* pointer) {
  return runtime_call(
      [&](Device& device) { free_after_waiting(device, pointer, Allocation::Kind::registered); });
}

cudaError_t cudaHostGetDevicePointer(void** pointer, void* on_host, unsigned /*flags*/) {
  return runtime_call([&](Device& device) {
    device.allocations.require_pinned(on_host);
    at(pointer) = on_host;
  });
}

cudaError_t cudaHostGetFlags(unsigned* flags, void* on_host) {
  return runtime_call([&](Device& device) {
    at(flags) = device.allocations.require_pinned(on_host).flags | cudaHostAllocMapped;
  });
}

/// CUDA 12's structure ends after `hostPointer`.
cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* pointer) {
  return runtime_call([&](Device& device) {
    const Allocation* const found = device.allocations.find(address_of(pointer));
    cudaMemoryType& type = at(attributes).type;
    type = found == nullptr ? cudaMemoryTypeUnregistered : cudaMemoryTypeDevice;
    if (found != nullptr && found->is_on_host()) type = cudaMemoryTypeHost;
    if (found != nullptr && found->is_managed()) type = cudaMemoryTypeManaged;
    attributes->device = found == nullptr ? cudaInvalidDeviceId : device.selected();
    attributes->devicePointer = found == nullptr ? nullptr : const_cast<void*>(pointer);
    attributes->hostPointer = type == cudaMemoryTypeDevice ? nullptr : const_cast<void*>(pointer);
  });
}

cudaError_t cudaMemPrefetchAsync(const void* pointer, std::size_t size, cudaMemLocation location,
                                 unsigned flags, cudaStream_t stream) {
  return runtime_call([&](Device& device) {
    check_prefetch(device, address_of(pointer), size, std::bit_cast<CUmemLocation>(location), flags,
                   stream);
  });
}

cudaError_t cudaMemAdvise(const void* pointer, std::size_t size, cudaMemoryAdvise advice,
                          cudaMemLocation location) {
  return runtime_call([&](Device& device) {
    check_advice(device, address_of(pointer), size, advice, std::bit_cast<CUmemLocation>(location));
  });
}

// Under these names, CUDA 12 takes a card's number for the location.

cudaError_t prefetch_12(const void* pointer, std::size_t size, int ordinal, cudaStream_t stream) {
  return cudaMemPrefetchAsync(pointer, size, std::bit_cast<cudaMemLocation>(location_of(ordinal)),
                              0, stream);
}
asm(".symver prefetch_12, cudaMemPrefetchAsync@libcudart.so.12");

cudaError_t prefetch_per_thread_12(const void* pointer, std::size_t size, int ordinal,
                                   cudaStream_t stream) {
  return prefetch_12(pointer, size, ordinal, stream);
}
asm(".symver prefetch_per_thread_12, cudaMemPrefetchAsync_ptsz@libcudart.so.12");

cudaError_t advise_12(const void* pointer, std::size_t size, cudaMemoryAdvise advice, int ordinal) {
  return cudaMemAdvise(pointer, size, advice, std::bit_cast<cudaMemLocation>(location_of(ordinal)));
}
asm(".symver advise_12, cudaMemAdvise@libcudart.so.12");

cudaError_t cudaStreamAttachMemAsync(cudaStream_t stream, void* pointer, std::size_t size,
                                     unsigned flags) {
  return runtime_call(
      [&](Device& device) { check_attachment(device, address_of(pointer), size, flags, stream); });
}

cudaError_t cudaMallocAsync(void** pointer, std::size_t size, cudaStream_t stream) {
  return runtime_call([&](Device& device) {
    device.streams[stream];
    at(pointer) = pointer_to(device.allocate(size));
  });
}

cudaError_t cudaMallocFromPoolAsync(void** pointer, std::size_t size, cudaMemPool_t pool,
                                    cudaStream_t stream) {
  return runtime_call([&](Device& device) {
    device.pools[pool];
    device.streams[stream];
    at(pointer) = pointer_to(device.allocate(size));
  });
}

cudaError_t cudaFreeAsync(void* pointer, cudaStream_t stream) {
  return runtime_call([&](Device& device) {
    device.streams[stream];
    if (pointer != nullptr)
      device.allocations.release(address_of(pointer), Allocation::Kind::device);
  });
}

cudaError_t cudaDeviceGetDefaultMemPool(cudaMemPool_t* pool, int ordinal) {
  return runtime_call([&](Device& device) {
    device.card(ordinal);
    at(pool) = pointer_to<cudaMemPool_t>(default_pool);
  });
}

cudaError_t cudaDeviceGetMemPool(cudaMemPool_t* pool, int ordinal) {
  return cudaDeviceGetDefaultMemPool(pool, ordinal);
}

cudaError_t cudaMemPoolCreate(cudaMemPool_t* pool, const cudaMemPoolProps* properties) {
  return runtime_call([&](Device& device) {
    if (at(properties).location.type != cudaMemLocationTypeDevice)
      throw CannotRun("the stand-in has pools only on the device. Use cudaMallocHost");
    at(pool) = device.pools.add();
  });
}

cudaError_t cudaMemPoolDestroy(cudaMemPool_t pool) {
  return runtime_call([&](Device& device) { device.pools.remove(pool); });
}

cudaError_t cudaMemPoolTrimTo(cudaMemPool_t pool, std::size_t /*bytes_to_keep*/) {
  return runtime_call([&](Device& device) { device.pools[pool]; });
}

cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t pool, cudaMemPoolAttr which, void* value) {
  return runtime_call([&](Device& device) {
    const std::span<std::byte> setting = device.pool_setting(pool, which);
    std::copy_n(&at(static_cast<std::byte*>(value)), setting.size(), setting.begin());
  });
}

cudaError_t cudaMemPoolGetAttribute(cudaMemPool_t pool, cudaMemPoolAttr which, void* value) {
  return runtime_call([&](Device& device) {
    std::ranges::copy(device.pool_setting(pool, which), &at(static_cast<std::byte*>(value)));
  });
}

/// It returns no error code, so it cannot refuse. The textures that would use its result do.
cudaChannelFormatDesc cudaCreateChannelDesc(int x, int y, int z, int w,
                                            cudaChannelFormatKind kind) {
  return {x, y, z, w, kind};
}

}  // extern "C"
#pragma GCC visibility pop
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

}  // namespace samebits::stand_in
