// The memory that a program has from CUDA, and the copies and fills that it asks for.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <span>

#include "harness/emulator/emulator.hpp"
#include "harness/frontends/cuda/failures.hpp"
#include "harness/programs/recorder.hpp"

namespace samebits::stand_in {

/// What every emulated GPU says that it has, so that no result depends on the machine.
inline constexpr std::uint64_t total_memory = std::uint64_t{16} << 30;

struct Allocation {
  enum class Kind { device, managed, pinned, registered, variable, managed_variable };

  struct Unmap {
    std::size_t size;
    void operator()(void* bytes) const;
  };
  using HostBytes = std::unique_ptr<void, Unmap>;

  Kind kind;
  std::uint64_t address;
  std::uint64_t size;
  unsigned flags;
  HostBytes host_bytes;

  [[nodiscard]] bool is_managed() const {
    return kind == Kind::managed || kind == Kind::managed_variable;
  }
  [[nodiscard]] bool is_on_host() const { return kind == Kind::pinned || kind == Kind::registered; }
};

/// One side of a copy or a fill: the first row's address, and the distances between rows and
/// slices.
struct Rows {
  std::uint64_t address;
  std::uint64_t pitch = 0;
  std::uint64_t slice_pitch = 0;
};

struct Box {
  std::uint64_t width;  ///< in bytes
  std::uint64_t height = 1;
  std::uint64_t depth = 1;
};

class Allocations {
 public:
  using Kind = Allocation::Kind;

  Allocations(emulator::GlobalMemory& memory, Recorder& recorder)
      : memory_(memory), recorder_(recorder) {}

  std::uint64_t allocate(std::uint64_t size, Kind kind, unsigned flags = 0);
  void register_host(std::uint64_t address, std::uint64_t size, unsigned flags);

  /// Kind::device stands for managed memory too, as it does for cudaFree.
  void release(std::uint64_t address, Kind kind);

  /// Releases all but the variables, which belong to their libraries.
  void clear();

  /// The allocation that has this byte, if any.
  [[nodiscard]] const Allocation* find(std::uint64_t address) const;

  /// The allocation that has all these bytes. Throws Misuse if there is none.
  const Allocation& require(std::uint64_t address, std::uint64_t size) const;

  /// The pinned or registered allocation that has this byte. Throws Failure if there is none.
  const Allocation& require_pinned(const void* pointer) const;

  [[nodiscard]] std::uint64_t used() const { return used_; }

  void copy(Rows to, Rows from, Box box, cudaMemcpyKind direction);
  void fill(Rows to, Box box, std::span<const std::byte> pattern);

  [[nodiscard]] emulator::GlobalMemory& memory() const { return memory_; }

 private:
  struct Side {
    std::byte* bytes;
    bool is_device;
  };

  Allocation::HostBytes map_on_host(std::uint64_t size);
  [[nodiscard]] Side locate(Rows rows, Box box, bool must_be_known) const;
  void note_if_undefined(Rows to, Rows from, Box box, cudaMemcpyKind direction);

  emulator::GlobalMemory& memory_;
  Recorder& recorder_;
  std::map<std::uint64_t, Allocation> table_;
  std::uint64_t used_ = 0;
  std::uint64_t mapped_ = 0;  ///< on the host, including what is freed
};

/// The distance between the rows of a pitched allocation.
constexpr std::uint64_t pitch_for(std::uint64_t width) { return (width + 511) / 512 * 512; }

/// Throws Misuse if it overflows.
std::uint64_t checked_product(std::uint64_t count, std::uint64_t size);

}  // namespace samebits::stand_in
