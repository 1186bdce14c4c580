// The driver's functions that allocate, free and describe memory.
#include <algorithm>
#include <cstring>

#include "harness/frontends/cuda/calls.hpp"
#include "harness/frontends/cuda/hints.hpp"

namespace samebits::stand_in {
namespace {

std::size_t nonzero(std::size_t size) {
  if (size == 0) throw Failure{cudaErrorInvalidValue};
  return size;
}

void release_after_waiting(Device& device, std::uint64_t address, Allocation::Kind kind) {
  if (address == 0) return;
  device.synchronize();
  device.allocations.release(address, kind);
}

/// Memory that CUDA does not know has 0 for every attribute.
void describe_pointer(Device& device, void* answer, CUpointer_attribute which,
                      CUdeviceptr address) {
  const Allocation* const found = device.allocations.find(address);
  const Allocation none{Allocation::Kind::device};
  const Allocation& one = found != nullptr ? *found : none;
  const auto give = [&]<class Value>(Value value) {
    const Value known = found != nullptr ? value : Value{};
    std::memcpy(&at(static_cast<char*>(answer)), &known, sizeof known);
  };
  switch (which) {
    case CU_POINTER_ATTRIBUTE_CONTEXT:
      return give(address_of(Device::primary_context()));
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
      return give(one.is_on_host() ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE);
    case CU_POINTER_ATTRIBUTE_DEVICE_POINTER:
      return give(address);
    case CU_POINTER_ATTRIBUTE_HOST_POINTER:
      return give(one.is_on_host() || one.is_managed() ? address : 0);
    case CU_POINTER_ATTRIBUTE_IS_MANAGED:
      return give(static_cast<unsigned>(one.is_managed()));
    case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
      return give(device.selected());
    case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR:
      return give(one.address);
    case CU_POINTER_ATTRIBUTE_RANGE_SIZE:
      return give(one.size);
    default:
      throw CannotRun(
          "the stand-in lacks pointer attribute {}. Run a path that does not ask for it",
          static_cast<int>(which));
  }
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
#pragma GCC visibility push(default)
extern "C" {

CUresult cuMemGetInfo(std::size_t* free, std::size_t* total) {
  return driver_call([&](Device& device) {
    if (free != nullptr) *free = device.free_memory();
    if (total != nullptr) *total = total_memory;
  });
}

CUresult cuMemAlloc(CUdeviceptr* address, std::size_t size) {
  return driver_call([&](Device& device) { at(address) = device.allocate(nonzero(size)); });
}

CUresult cuMemAllocPitch(CUdeviceptr* address, std::size_t* pitch, std::size_t width,
                         std::size_t height, unsigned /*element_size*/) {
  return driver_call([&](Device& device) {
    at(pitch) = pitch_for(checked_product(1, width));
    at(address) = device.allocate(nonzero(checked_product(height, *pitch)));
  });
}

CUresult cuMemAllocManaged(CUdeviceptr* address, std::size_t size, unsigned flags) {
  return driver_call([&](Device& device) {
    at(address) = device.allocations.allocate(nonzero(size), Allocation::Kind::managed, flags);
  });
}

CUresult cuMemFree(CUdeviceptr address) {
  return driver_call(
      [&](Device& device) { release_after_waiting(device, address, Allocation::Kind::device); });
}

CUresult cuMemHostAlloc(void** pointer, std::size_t size, unsigned flags) {
  return driver_call([&](Device& device) {
    at(pointer) = pointer_to(
        size == 0 ? 0 : device.allocations.allocate(size, Allocation::Kind::pinned, flags));
  });
}

CUresult cuMemAllocHost(void** pointer, std::size_t size) {
  return cuMemHostAlloc(pointer, size, 0);
}

CUresult cuMemFreeHost(void* pointer) {
  return driver_call([&](Device& device) {
    release_after_waiting(device, address_of(pointer), Allocation::Kind::pinned);
  });
}

CUresult cuMemHostRegister(void* pointer, std::size_t size, unsigned flags) {
  return driver_call(
      [&](Device& device) { device.allocations.register_host(address_of(pointer), size, flags); });
}

CUresult cuMemHostUnregister(void* pointer) {
  return driver_call([&](Device& device) {
    release_after_waiting(device, address_of(pointer), Allocation::Kind::registered);
  });
}

CUresult cuMemHostGetDevicePointer(CUdeviceptr* address, void* on_host, unsigned /*flags*/) {
  return driver_call([&](Device& device) {
    device.allocations.require_pinned(on_host);
    at(address) = address_of(on_host);
  });
}

CUresult cuMemHostGetFlags(unsigned* flags, void* on_host) {
  return driver_call([&](Device& device) {
    at(flags) = device.allocations.require_pinned(on_host).flags | CU_MEMHOSTALLOC_DEVICEMAP;
  });
}

CUresult cuMemGetAddressRange(CUdeviceptr* start, std::size_t* size, CUdeviceptr address) {
  return driver_call([&](Device& device) {
    const Allocation* const found = device.allocations.find(address);
    if (found == nullptr) throw Failure{cudaErrorSymbolNotFound};
    if (start != nullptr) *start = found->address;
    if (size != nullptr) *size = found->size;
  });
}

CUresult cuPointerGetAttribute(void* answer, CUpointer_attribute which, CUdeviceptr address) {
  return driver_call(
      [&](Device& device) {
        if (device.allocations.find(address) == nullptr) throw Failure{cudaErrorInvalidValue};
        describe_pointer(device, answer, which, address);
      },
      Needs::driver);
}

CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute* which, void** answers,
                                CUdeviceptr address) {
  return driver_call(
      [&](Device& device) {
        for (unsigned index = 0; index < count; ++index)
          describe_pointer(device, (&at(answers))[index], (&at(which))[index], address);
      },
      Needs::driver);
}

CUresult cuMemPrefetchAsync(CUdeviceptr address, std::size_t size, CUmemLocation location,
                            unsigned flags, CUstream stream) {
  return driver_call(
      [&](Device& device) { check_prefetch(device, address, size, location, flags, stream); });
}

#undef cuMemPrefetchAsync
CUresult cuMemPrefetchAsync(CUdeviceptr address, std::size_t size, CUdevice card, CUstream stream) {
  return cuMemPrefetchAsync_v2(address, size, location_of(card), 0, stream);
}

CUresult cuMemAdvise(CUdeviceptr address, std::size_t size, CUmem_advise advice,
                     CUmemLocation location) {
  return driver_call(
      [&](Device& device) { check_advice(device, address, size, advice, location); });
}

#undef cuMemAdvise
CUresult cuMemAdvise(CUdeviceptr address, std::size_t size, CUmem_advise advice, CUdevice card) {
  return cuMemAdvise_v2(address, size, advice, location_of(card));
}

CUresult cuStreamAttachMemAsync(CUstream stream, CUdeviceptr address, std::size_t size,
                                unsigned flags) {
  return driver_call(
      [&](Device& device) { check_attachment(device, address, size, flags, stream); });
}

CUresult cuMemAllocAsync(CUdeviceptr* address, std::size_t size, CUstream stream) {
  return driver_call([&](Device& device) {
    device.streams[stream];
    at(address) = device.allocate(size);
  });
}

CUresult cuMemAllocFromPoolAsync(CUdeviceptr* address, std::size_t size, CUmemoryPool pool,
                                 CUstream stream) {
  return driver_call([&](Device& device) {
    device.pools[pool];
    device.streams[stream];
    at(address) = device.allocate(size);
  });
}

CUresult cuMemFreeAsync(CUdeviceptr address, CUstream stream) {
  return driver_call([&](Device& device) {
    device.streams[stream];
    if (address != 0) device.allocations.release(address, Allocation::Kind::device);
  });
}

CUresult cuDeviceGetDefaultMemPool(CUmemoryPool* pool, CUdevice card) {
  return driver_call(
      [&](Device& device) {
        device.card(card);
        at(pool) = pointer_to<CUmemoryPool>(default_pool);
      },
      Needs::driver);
}

CUresult cuDeviceGetMemPool(CUmemoryPool* pool, CUdevice card) {
  return cuDeviceGetDefaultMemPool(pool, card);
}

CUresult cuMemPoolCreate(CUmemoryPool* pool, const CUmemPoolProps* properties) {
  return driver_call(
      [&](Device& device) {
        if (at(properties).location.type != CU_MEM_LOCATION_TYPE_DEVICE)
          throw CannotRun("the stand-in has pools only on the device. Use cuMemAllocHost");
        at(pool) = device.pools.add();
      },
      Needs::driver);
}

CUresult cuMemPoolDestroy(CUmemoryPool pool) {
  return driver_call([&](Device& device) { device.pools.remove(pool); }, Needs::driver);
}

CUresult cuMemPoolTrimTo(CUmemoryPool pool, std::size_t /*bytes_to_keep*/) {
  return driver_call([&](Device& device) { device.pools[pool]; }, Needs::driver);
}

CUresult cuMemPoolSetAttribute(CUmemoryPool pool, CUmemPool_attribute which, void* value) {
  return driver_call(
      [&](Device& device) {
        const std::span<std::byte> setting = device.pool_setting(pool, which);
        std::copy_n(&at(static_cast<std::byte*>(value)), setting.size(), setting.begin());
      },
      Needs::driver);
}

CUresult cuMemPoolGetAttribute(CUmemoryPool pool, CUmemPool_attribute which, void* value) {
  return driver_call(
      [&](Device& device) {
        std::ranges::copy(device.pool_setting(pool, which), &at(static_cast<std::byte*>(value)));
      },
      Needs::driver);
}

}  // extern "C"
#pragma GCC visibility pop
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

}  // namespace samebits::stand_in
