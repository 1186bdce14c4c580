#include "harness/frontends/cuda/allocations.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <cstring>
#include <new>
#include <vector>

#include "harness/core/text.hpp"
#include "harness/frontends/cuda/handles.hpp"

namespace samebits::stand_in {
namespace {

/// The host's addresses are below this, and those of the emulator's own allocations above it.
constexpr std::uint64_t first_device_address = std::uint64_t{1} << 48;

/// Linux, and AddressSanitizer, put nothing of their own here.
constexpr std::uint64_t first_mapped_address = std::uint64_t{1} << 45;

std::string_view origin_of(Allocation::Kind kind) {
  switch (kind) {
    case Allocation::Kind::pinned:
      return "a pinned allocation";
    case Allocation::Kind::registered:
      return "registered host memory";
    default:
      return "a device allocation";
  }
}

/// From the first byte to the last.
std::uint64_t extent_of(Rows rows, Box box) {
  if (box.height > 1 && box.width > rows.pitch) {
    throw Misuse(cudaErrorInvalidPitchValue, "rows of {} bytes do not fit a pitch of {}", box.width,
                 rows.pitch);
  }
  return checked_product(box.depth - 1, rows.slice_pitch) +
         checked_product(box.height - 1, rows.pitch) + checked_product(1, box.width);
}

bool is_empty(Box box) { return box.width == 0 || box.height == 0 || box.depth == 0; }

DeviceRows slice_of(Rows rows, Box box, std::uint64_t slice) {
  return {rows.address + (slice * rows.slice_pitch), box.width, box.height, rows.pitch};
}

std::uint64_t offset_of(Rows rows, std::uint64_t slice, std::uint64_t row) {
  return (slice * rows.slice_pitch) + (row * rows.pitch);
}

}  // namespace

std::uint64_t checked_product(std::uint64_t count, std::uint64_t size) {
  constexpr std::uint64_t limit = std::uint64_t{1} << 62;  // so that three of them can be added
  if (count != 0 && size > limit / count)
    throw Misuse(cudaErrorInvalidValue, "{} times {} bytes is more than any memory", count, size);
  return count * size;
}

void Allocation::Unmap::operator()(void* bytes) const { munmap(bytes, size); }

/// The addresses are the same in every run, since a result may hold a pointer. A spare page follows
/// each allocation, so that a kernel that runs past the end does not land in the next.
Allocation::HostBytes Allocations::map_on_host(std::uint64_t size) {
  require_memory(size, "a pinned or managed allocation");
  const auto page = static_cast<std::uint64_t>(sysconf(_SC_PAGESIZE));
  const std::uint64_t whole = (ceil_div(size, page) + 1) * page;
  void* const bytes = mmap(pointer_to(first_mapped_address + mapped_), whole,
                           PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (bytes == MAP_FAILED) throw std::bad_alloc();
  mapped_ += whole;
  return {bytes, Allocation::Unmap{whole}};
}

std::uint64_t Allocations::allocate(std::uint64_t size, Kind kind, unsigned flags) {
  if (kind == Kind::managed && flags != cudaMemAttachGlobal && flags != cudaMemAttachHost)
    throw Misuse(cudaErrorInvalidValue, "managed memory has no flag {}", flags);
  if (size > total_memory - (kind == Kind::pinned ? 0 : used_)) {
    recorder_.note(formatted("An allocation failed, since every emulated GPU has {} GiB of memory.",
                             total_memory >> 30));
    throw Failure{cudaErrorMemoryAllocation};
  }
  Allocation made{.kind = kind, .size = size, .flags = flags};
  if (kind == Kind::device || kind == Kind::variable) {
    made.address = memory_.allocate(size);
  } else {
    made.host_bytes = map_on_host(size);
    made.address = memory_.admit({static_cast<std::byte*>(made.host_bytes.get()), size});
  }
  const Allocation& added = table_.emplace(made.address, std::move(made)).first->second;
  if (!added.is_on_host()) used_ += size;
  if (kind == Kind::variable) return added.address;
  using Memory = Recorder::Memory;
  const Memory visible = added.is_managed() ? Memory::managed : Memory::pinned;
  recorder_.allocated(added.address, size, kind == Kind::device ? Memory::device : visible);
  return added.address;
}

void Allocations::register_host(std::uint64_t address, std::uint64_t size, unsigned flags) {
  if (address == 0 || size == 0 || address >= first_device_address ||
      size > first_device_address - address)
    throw Misuse(cudaErrorInvalidValue, "{} bytes at {:#x} are not host memory", size, address);
  const auto next = table_.upper_bound(address);
  if (find(address) != nullptr || (next != table_.end() && next->first < address + size))
    throw Failure{cudaErrorHostMemoryAlreadyRegistered};
  memory_.admit({pointer_to<std::byte*>(address), size});
  table_.emplace(address, Allocation{Kind::registered, address, size, flags});
  recorder_.allocated(address, size, Recorder::Memory::registered);
}

void Allocations::release(std::uint64_t address, Kind kind) {
  const auto found = table_.find(address);
  if (found == table_.end() || (found->second.kind != kind &&
                                (kind != Kind::device || found->second.kind != Kind::managed))) {
    throw Misuse(
        kind == Kind::registered ? cudaErrorHostMemoryNotRegistered : cudaErrorInvalidValue,
        "the address is not the start of {}, or that is already freed", origin_of(kind));
  }
  if (kind != Kind::variable) recorder_.releasing(address);
  memory_.release(address);
  if (!found->second.is_on_host()) used_ -= found->second.size;
  table_.erase(found);
}

void Allocations::clear() {
  for (auto next = table_.begin(); next != table_.end();) {
    const Allocation& one = (next++)->second;
    if (one.kind != Kind::variable && one.kind != Kind::managed_variable)
      release(one.address, one.kind);
  }
}

const Allocation* Allocations::find(std::uint64_t address) const {
  const auto next = table_.upper_bound(address);
  if (next == table_.begin()) return nullptr;
  const Allocation& found = std::prev(next)->second;
  return address - found.address < found.size ? &found : nullptr;
}

const Allocation& Allocations::require(std::uint64_t address, std::uint64_t size) const {
  const Allocation* const found = find(address);
  if (found == nullptr) {
    throw Misuse(cudaErrorInvalidValue, "{} at {}", counted(size, "byte"),
                 address < first_device_address
                     ? "a null or host address, where device memory is needed"
                     : "a device address that is outside every allocation, or freed");
  }
  if (const std::uint64_t offset = address - found->address; size > found->size - offset) {
    throw Misuse(cudaErrorInvalidValue, "{} at offset {} of {} of {}", counted(size, "byte"),
                 grouped(offset), origin_of(found->kind), counted(found->size, "byte"));
  }
  return *found;
}

const Allocation& Allocations::require_pinned(const void* pointer) const {
  const Allocation* const found = find(address_of(pointer));
  if (found == nullptr || !found->is_on_host()) throw Failure{cudaErrorInvalidValue};
  return *found;
}

Allocations::Side Allocations::locate(Rows rows, Box box, bool must_be_known) const {
  const std::uint64_t extent = extent_of(rows, box);
  if (!must_be_known && rows.address < first_device_address && find(rows.address) == nullptr)
    return {&at(pointer_to<std::byte*>(rows.address)), false};
  const bool is_device = !require(rows.address, extent).is_on_host();
  return {memory_.find(rows.address, extent), is_device};
}

void Allocations::note_if_undefined(Rows to, Rows from, Box box, cudaMemcpyKind direction) {
  const auto is_only_on_device = [](Rows rows) { return rows.address >= first_device_address; };
  const bool is_on_host = direction == cudaMemcpyHostToHost;
  if ((is_only_on_device(to) && (is_on_host || direction == cudaMemcpyDeviceToHost)) ||
      (is_only_on_device(from) && (is_on_host || direction == cudaMemcpyHostToDevice))) {
    recorder_.note(
        "A copy's direction named the host for device memory, which CUDA leaves undefined. The "
        "copy followed its pointers.");
  }
  if (std::max(to.address, from.address) - std::min(to.address, from.address) < box.width) {
    recorder_.note(
        "A copy's source and destination overlapped, which CUDA leaves undefined. The copy worked "
        "as memmove does.");
  }
}

void Allocations::copy(Rows to, Rows from, Box box, cudaMemcpyKind direction) {
  if (static_cast<unsigned>(direction) > cudaMemcpyDefault)
    throw Misuse(cudaErrorInvalidMemcpyDirection, "there is no such direction");
  if (is_empty(box)) return;
  const bool is_within = direction == cudaMemcpyDeviceToDevice;
  const Side target = locate(to, box, is_within || direction == cudaMemcpyHostToDevice);
  const Side source = locate(from, box, is_within || direction == cudaMemcpyDeviceToHost);
  note_if_undefined(to, from, box, direction);
  for (std::uint64_t slice = 0; slice < box.depth; ++slice) {
    for (std::uint64_t row = 0; row < box.height; ++row) {
      std::memmove(target.bytes + offset_of(to, slice, row),
                   source.bytes + offset_of(from, slice, row), box.width);
    }
    if (target.is_device && source.is_device) {
      recorder_.copied(slice_of(to, box, slice), slice_of(from, box, slice));
    } else if (target.is_device) {
      recorder_.uploaded(slice_of(to, box, slice));
    } else if (source.is_device) {
      recorder_.downloaded(slice_of(from, box, slice));
    }
  }
}

void Allocations::fill(Rows to, Box box, std::span<const std::byte> pattern) {
  if (is_empty(box)) return;
  if (to.address % pattern.size() != 0 || to.pitch % pattern.size() != 0)
    throw Misuse(cudaErrorInvalidValue, "the rows are not aligned to {} bytes", pattern.size());
  const Side target = locate(to, box, true);
  for (std::uint64_t slice = 0; slice < box.depth; ++slice) {
    for (std::uint64_t row = 0; row < box.height; ++row) {
      std::byte* const bytes = target.bytes + offset_of(to, slice, row);
      std::memcpy(bytes, pattern.data(), pattern.size());
      for (std::uint64_t done = pattern.size(); done < box.width; done *= 2)
        std::memcpy(bytes + done, bytes, std::min(done, box.width - done));
    }
    recorder_.filled(slice_of(to, box, slice));
  }
}

}  // namespace samebits::stand_in
