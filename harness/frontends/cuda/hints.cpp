#include "harness/frontends/cuda/hints.hpp"

#include <cstring>

namespace samebits::stand_in {
namespace {

const Allocation& require_managed(const Device& device, std::uint64_t address, std::uint64_t size) {
  const Allocation* const found = device.allocations.find(address);
  if (found == nullptr || !found->is_managed())
    throw Misuse(cudaErrorInvalidValue, "the memory is not managed");
  return device.allocations.require(address, size);
}

void require_location(const Device& device, CUmemLocation location) {
  if (location.type == CU_MEM_LOCATION_TYPE_DEVICE) return device.require_card(location.id);
  if (location.type < CU_MEM_LOCATION_TYPE_HOST ||
      location.type > CU_MEM_LOCATION_TYPE_HOST_NUMA_CURRENT)
    throw Misuse(cudaErrorInvalidValue, "there is no such type of location");
}

}  // namespace

CUmemLocation location_of(int ordinal) {
  return {ordinal == CU_DEVICE_CPU ? CU_MEM_LOCATION_TYPE_HOST : CU_MEM_LOCATION_TYPE_DEVICE,
          ordinal};
}

void check_prefetch(Device& device, std::uint64_t address, std::uint64_t size,
                    CUmemLocation location, unsigned flags, CUstream stream) {
  device.streams[stream];
  require_managed(device, address, size);
  require_location(device, location);
  if (flags != 0) throw Misuse(cudaErrorInvalidValue, "a prefetch has no flags");
}

void check_advice(const Device& device, std::uint64_t address, std::uint64_t size, int advice,
                  CUmemLocation location) {
  require_managed(device, address, size);
  switch (advice) {
    case CU_MEM_ADVISE_SET_READ_MOSTLY:
    case CU_MEM_ADVISE_UNSET_READ_MOSTLY:
    case CU_MEM_ADVISE_UNSET_PREFERRED_LOCATION:
      return;  // these ignore the location
    case CU_MEM_ADVISE_SET_PREFERRED_LOCATION:
    case CU_MEM_ADVISE_SET_ACCESSED_BY:
    case CU_MEM_ADVISE_UNSET_ACCESSED_BY:
      return require_location(device, location);
    default:
      throw Misuse(cudaErrorInvalidValue, "there is no such advice");
  }
}

void check_attachment(Device& device, std::uint64_t address, std::uint64_t size, unsigned flags,
                      CUstream stream) {
  device.streams[stream];
  const Allocation& found = require_managed(device, address, size);
  if (size != 0 && size != found.size)
    throw Misuse(cudaErrorInvalidValue, "only a whole allocation can be attached to a stream");
  if (flags != CU_MEM_ATTACH_GLOBAL && flags != CU_MEM_ATTACH_HOST && flags != CU_MEM_ATTACH_SINGLE)
    throw Misuse(cudaErrorInvalidValue, "managed memory has no flag {}", flags);
}

unsigned check_cache_preference(const void* enumerator) {
  unsigned preference = 0;
  std::memcpy(&preference, enumerator, sizeof preference);
  if (preference > CU_FUNC_CACHE_PREFER_EQUAL)
    throw Misuse(cudaErrorInvalidValue, "there is no such cache preference");
  return preference;
}

}  // namespace samebits::stand_in
