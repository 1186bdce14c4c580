// Hints about speed. Managed memory never moves and there is no cache, so they have no effect.
// These functions only throw Misuse for the arguments that CUDA would reject.
#pragma once

#include "harness/frontends/cuda/device.hpp"

namespace samebits::stand_in {

/// Before CUDA 12.2, a hint named a card, or the host as -1. The runtime numbers its locations,
/// advice and flags as the driver does.
CUmemLocation location_of(int ordinal);

void check_prefetch(Device& device, std::uint64_t address, std::uint64_t size,
                    CUmemLocation location, unsigned flags, CUstream stream);
void check_advice(const Device& device, std::uint64_t address, std::uint64_t size, int advice,
                  CUmemLocation location);
void check_attachment(Device& device, std::uint64_t address, std::uint64_t size, unsigned flags,
                      CUstream stream);

/// Returns the preference. It takes an address, since a program may pass a value that the
/// enumeration cannot hold.
unsigned check_cache_preference(const void* enumerator);

}  // namespace samebits::stand_in
