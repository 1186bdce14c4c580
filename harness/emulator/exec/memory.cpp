#include "harness/emulator/exec/memory.hpp"

#include <algorithm>
#include <array>
#include <string_view>

#include "harness/core/error.hpp"

namespace samebits::emulator {

std::string AddressSpace::describe(std::uint64_t address) const {
  constexpr std::array<std::string_view, 4> names{"global", "shared", "parameter", "local"};
  const std::string_view name = names.at(static_cast<std::size_t>(space_));
  const std::uint64_t region = region_of(address);
  if (bytes_in(region).empty()) {
    return formatted("address {:#x}, which is in no {} allocation", address, name);
  }
  return formatted("offset {} of a {} allocation of {} bytes",
                   static_cast<std::int64_t>(address - base_address(space_, region)), name,
                   bytes_in(region).size());
}

std::uint64_t GlobalMemory::allocate(std::uint64_t size) {
  require_memory(size, "an emulated buffer");
  auto bytes = std::make_shared<Bytes>(size, poison);

  const std::scoped_lock lock(mutex_);
  auto slot = std::ranges::find_if(allocations_, [](const auto& used) { return !used; });
  if (slot == allocations_.end()) slot = allocations_.emplace(slot);
  *slot = std::move(bytes);
  return base_address(Space::global, static_cast<std::size_t>(slot - allocations_.begin()));
}

void GlobalMemory::release(std::uint64_t address) {
  const std::scoped_lock lock(mutex_);
  for (std::size_t region = 0; region < allocations_.size(); ++region) {
    if (address == base_address(Space::global, region)) allocations_[region].reset();
  }
}

std::span<std::byte> GlobalMemory::at(std::uint64_t address, std::size_t size) const {
  if (size == 0) return {};
  const View now = view();
  std::byte* const bytes = now.space.find(address, size);
  if (bytes == nullptr) {
    throw KernelFault("a copy of {} bytes at {}", size, now.space.describe(address));
  }
  return {bytes, size};
}

GlobalMemory::View GlobalMemory::view() const {
  const std::scoped_lock lock(mutex_);
  std::vector<std::span<std::byte>> regions;
  regions.reserve(allocations_.size());
  for (const auto& bytes : allocations_) {
    regions.push_back(bytes ? std::span(*bytes) : std::span<std::byte>());
  }
  return {allocations_, AddressSpace(Space::global, std::move(regions))};
}

}  // namespace samebits::emulator
