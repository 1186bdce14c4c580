#include "harness/emulator/isa/address_space.hpp"

#include <algorithm>
#include <array>
#include <string_view>

#include "harness/core/error.hpp"

namespace samebits::emulator {
namespace {

std::uint64_t start_of(std::span<std::byte> bytes) {
  return reinterpret_cast<std::uintptr_t>(bytes.data());
}

}  // namespace

void AddressSpace::set_region(std::size_t region, std::span<std::byte> bytes) {
  if (region >= regions_.size()) regions_.resize(region + 1);
  regions_[region] = bytes;
}

std::size_t AddressSpace::host_ranges_up_to(std::uint64_t address) const {
  return std::ranges::upper_bound(host_ranges_, address, {}, start_of) - host_ranges_.begin();
}

std::byte* AddressSpace::find_on_host(std::uint64_t address, std::size_t size) const {
  const std::size_t count = host_ranges_up_to(address);
  if (count == 0) return nullptr;
  return inside(host_ranges_[count - 1], address - start_of(host_ranges_[count - 1]), size);
}

void AddressSpace::add_host_range(std::span<std::byte> bytes) {
  if (bytes.empty()) throw CannotRun("cannot admit an empty range of host memory");
  const std::uint64_t first = start_of(bytes);
  const std::uint64_t last = first + bytes.size() - 1;
  const std::size_t place = host_ranges_up_to(last);
  const bool overlaps =
      place > 0 && start_of(host_ranges_[place - 1]) + host_ranges_[place - 1].size() > first;
  const bool is_in_a_window =
      last >= generic_window(Space::shared) && first < generic_window(Space::generic);
  if (overlaps || is_in_a_window || last >= start_) {
    throw CannotRun("cannot admit {} bytes of host memory at {:#x}: those addresses are taken",
                    bytes.size(), first);
  }
  host_ranges_.insert(host_ranges_.begin() + static_cast<std::ptrdiff_t>(place), bytes);
}

void AddressSpace::remove_host_range(std::uint64_t start) {
  std::erase_if(host_ranges_, [&](std::span<std::byte> bytes) { return start_of(bytes) == start; });
}

AddressSpace::Allocation AddressSpace::allocation_of(const std::byte* byte) const {
  const auto place = reinterpret_cast<std::uintptr_t>(byte);
  for (std::size_t region = 0; region < regions_.size(); ++region) {
    if (place - start_of(regions_[region]) < regions_[region].size())
      return {base_address(space_, region), regions_[region]};
  }
  const std::span<std::byte> bytes = host_ranges_.at(host_ranges_up_to(place) - 1);
  return {start_of(bytes), bytes};
}

std::string AddressSpace::describe(std::uint64_t address) const {
  constexpr std::array<std::string_view, 4> names{"global", "shared", "parameter", "local"};
  const std::string_view name = names.at(static_cast<std::size_t>(space_));
  if (const std::size_t count = host_ranges_up_to(address); count > 0) {
    // Host ranges have no regions of their own, so only an access that is near one belongs to it.
    constexpr std::uint64_t near = 4096;
    const std::span<std::byte> below = host_ranges_[count - 1];
    if (const std::uint64_t offset = address - start_of(below); offset < below.size() + near)
      return formatted("offset {} of a host allocation of {} bytes", offset, below.size());
  }
  const std::uint64_t region = region_of(address);
  if (region >= regions_.size() || regions_[region].empty())
    return formatted("address {:#x}, which is in no {} allocation", address, name);
  return formatted("offset {} of a {} allocation of {} bytes",
                   static_cast<std::int64_t>(address - base_address(space_, region)), name,
                   regions_[region].size());
}

}  // namespace samebits::emulator
