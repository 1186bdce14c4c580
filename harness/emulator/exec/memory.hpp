// How a running launch sees global memory while other threads allocate and release.
#pragma once

#include <memory>
#include <vector>

#include "harness/emulator/emulator.hpp"
#include "harness/emulator/isa/address_space.hpp"

namespace samebits::emulator {

struct AllocationTable {
  AddressSpace space{Space::global};
  std::vector<std::shared_ptr<Bytes>> owners;  ///< by region
};

/// The allocations of one moment, which it keeps alive. It shares the memory's own table. Only a
/// thread that changes the table while a view of it exists has to make a copy.
class GlobalMemory::View {
 public:
  explicit View(const GlobalMemory& memory);
  View(const View&) = delete;
  View& operator=(const View&) = delete;
  ~View();

  [[nodiscard]] const AddressSpace& space() const { return table_->space; }

 private:
  const GlobalMemory& memory_;
  std::shared_ptr<const AllocationTable> table_;
};

}  // namespace samebits::emulator
