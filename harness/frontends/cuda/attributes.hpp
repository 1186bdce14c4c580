// What an emulated GPU says about itself.
#pragma once

#include <cstdint>
#include <string>

#include "harness/core/gpus.hpp"
#include "harness/frontends/cuda/failures.hpp"

namespace samebits::stand_in {

inline constexpr int shared_bytes_without_asking = 48 << 10;

/// Only ptxas knows how many a kernel needs. So few never limit its occupancy.
inline constexpr int assumed_registers = 32;

/// Such as 86.
unsigned capability_of(const Gpu& gpu);

struct Card {
  const Gpu* model;
  unsigned capability;  ///< the one that it reports, which need not be the model's
  std::string name;
  CUuuid uuid;

  /// The runtime numbers the attributes as the driver does. A feature that the stand-in lacks, such
  /// as textures, has 0. Throws Failure for an attribute that CUDA does not have.
  [[nodiscard]] int attribute(int which) const;

  /// How many such blocks fit one SM, as far as their threads and shared memory decide that.
  [[nodiscard]] int resident_blocks(std::uint64_t threads, std::uint64_t shared_bytes) const;
};

inline constexpr const char* pci_bus_id = "0000:01:00.0";

}  // namespace samebits::stand_in
