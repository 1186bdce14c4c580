// An address holds the number of its allocation, so every access is checked against the
// allocation that its pointer came from, however far it strays.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "harness/core/tensor.hpp"

namespace samebits::emulator {

enum class Space : std::uint8_t { global, shared, param, local, generic };

/// A generic address is a global one, or any other moved into its space's window below those.
inline constexpr unsigned window_bits = 38;

constexpr std::uint64_t generic_window(Space space) {
  return static_cast<std::uint64_t>(space) << window_bits;
}

/// The space that an address really lies in, and its address there.
constexpr std::pair<Space, std::uint64_t> resolve(Space space, std::uint64_t address) {
  if (space != Space::generic) return {space, address};
  if (address >= generic_window(Space::generic)) return {Space::global, address};
  space = static_cast<Space>(address >> window_bits);
  return {space, address - generic_window(space)};
}

/// Each allocation sits in the middle of its own 2^n addresses. Addresses that are not global
/// must fit in 32 bits.
constexpr unsigned region_bits(Space space) { return space == Space::global ? 42 : 20; }

constexpr std::uint64_t base_address(Space space, std::size_t region) {
  return ((2 * std::uint64_t{region}) + 3) << (region_bits(space) - 1);
}

/// A module's variables take the global regions from here on, above any allocation.
inline constexpr std::size_t first_table_region = 1 << 20;

class AddressSpace {
 public:
  explicit AddressSpace(Space space, std::vector<std::span<std::byte>> regions = {})
      : space_(space), regions_(std::move(regions)) {}

  /// Null unless all `size` bytes lie inside one allocation.
  [[nodiscard]] std::byte* find(std::uint64_t address, std::size_t size) const {
    const std::uint64_t region = region_of(address);
    const std::span<std::byte> bytes = bytes_in(region);
    const std::uint64_t offset = address - base_address(space_, region);
    return offset < bytes.size() && size <= bytes.size() - offset ? &bytes[offset] : nullptr;
  }

  void add_table(std::span<std::byte> table) { tables_.push_back(table); }

  /// Says where an address lies, for a fault's message.
  [[nodiscard]] std::string describe(std::uint64_t address) const;

 private:
  [[nodiscard]] std::uint64_t region_of(std::uint64_t address) const {
    return (address >> region_bits(space_)) - 1;
  }

  [[nodiscard]] std::span<std::byte> bytes_in(std::uint64_t region) const {
    if (region < regions_.size()) return regions_[region];
    return region - first_table_region < tables_.size() ? tables_[region - first_table_region]
                                                        : std::span<std::byte>();
  }

  Space space_;
  std::vector<std::span<std::byte>> regions_;
  std::vector<std::span<std::byte>> tables_;
};

/// A device's memory. Threads may share it.
class GlobalMemory {
 public:
  /// The allocations of one moment. It keeps them alive.
  struct View {
    std::vector<std::shared_ptr<Bytes>> owners;
    AddressSpace space;
  };

  /// New memory is poisoned.
  std::uint64_t allocate(std::uint64_t size);
  void release(std::uint64_t address);

  /// Throws KernelFault unless the bytes lie inside one allocation.
  [[nodiscard]] std::span<std::byte> at(std::uint64_t address, std::size_t size) const;

  [[nodiscard]] View view() const;

 private:
  mutable std::mutex mutex_;
  std::vector<std::shared_ptr<Bytes>> allocations_;
};

}  // namespace samebits::emulator
