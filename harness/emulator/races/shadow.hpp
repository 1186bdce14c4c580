// The accesses that a stretch of memory has had, against which each new one is checked.
//
// Memory is divided into cells. A cell keeps the last store that changed it, and the accesses since
// then: loads, atomics, and stores that repeated its value. A page gets cells when it is first
// touched, as wide as its narrowest access allows.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "harness/emulator/isa/observer.hpp"
#include "harness/emulator/races/ordering.hpp"

namespace samebits::emulator {

/// Thrown for two accesses that race.
struct Clash {
  enum class Cause : std::uint8_t { unordered, unawaited_copy, stale_cache };

  Cause cause;
  std::string memory;
  Stamp earlier;
  Stamp later;
};

class Shadow {
 public:
  /// `bytes` are one global allocation, or all the shared memory of a block.
  Shadow(const AddressSpace& space, std::span<std::byte> bytes, bool is_shared);

  /// Checks and records a load or an atomic.
  void access(const BlockOrder& order, std::size_t offset, std::size_t size, Stamp stamp);

  /// The same for a plain load, with a shortcut for the first one of a cell.
  void read(const BlockOrder& order, std::size_t offset, std::size_t size, Stamp stamp) {
    Cell* const cell = whole_cell(offset, size, false);
    if (cell != nullptr && cell->since == Stamp() &&
        (cell->store == Stamp() || order.plainly_precedes(cell->store, stamp))) {
      cell->since = stamp;
    } else {
      access(order, offset, size, stamp);
    }
  }

  /// A load through the read-only cache may miss even a store that is ordered before it.
  void check_never_stored(const BlockOrder& order, std::size_t offset, std::size_t size,
                          Stamp stamp);

  /// Records a load that needs no check.
  void note(const BlockOrder& order, std::size_t offset, std::size_t size, Stamp stamp);

  /// Checks and records a store, or the start of a copy. Memory must not have changed yet.
  template <std::size_t Size>
  void write(const BlockOrder& order, std::size_t offset, std::span<const std::byte, Size> value,
             Stamp stamp) {
    const bool is_same = std::memcmp(&bytes_[offset], value.data(), value.size()) == 0;
    Cell* const cell = stamp.use() == Use::copy ? nullptr : whole_cell(offset, value.size(), true);
    const auto precedes = [&](Stamp earlier) {
      return earlier.use() == Use::none ? earlier == Stamp()
                                        : order.plainly_precedes(earlier, stamp);
    };
    if (cell != nullptr && (!is_same || cell->store == Stamp()) && precedes(cell->store) &&
        precedes(cell->since)) {
      *cell = {stamp};
    } else {
      write_cells(order, offset, value, stamp, is_same);
    }
  }

  /// Turns a thread's copy into a store.
  void land(const BlockOrder& order, std::size_t offset, std::size_t size, Stamp stamp);

  /// Forgets all accesses.
  void clear();

  /// Sets the bytes that were stored to in `stored`, which has a place for each.
  void mark_stored(std::vector<bool>& stored) const;

  /// Gives global memory the contents that it had before any store.
  void undo_stores() const;

 private:
  static constexpr std::size_t page_bytes = 4096;
  static constexpr unsigned widest_cell_bits = 4;

  struct Cell {
    Stamp store;
    Stamp since;  ///< one access, or else Use::none with the number of a History as its time
  };

  struct Page {
    unsigned cell_bits = widest_cell_bits;
    std::vector<Cell> cells;

    /// Of global memory, the bytes before the first store. Of shared memory, those being copied in.
    std::vector<std::byte> spare;
  };

  struct Accesses {
    Stamp stamp;
    LaneMask lanes;
  };

  struct History {
    std::vector<Accesses> entries;  ///< the oldest first
    UseSet uses = 0;
    UseSet forgotten = 0;  ///< of the entries that there was no room for
  };

  /// Null unless the bytes are exactly one cell, of a page that is ready for the access.
  Cell* whole_cell(std::size_t offset, std::size_t size, bool changes) {
    Page* const page = pages_[offset / page_bytes].get();
    if (page == nullptr || size != std::size_t{1} << page->cell_bits ||
        (offset & (size - 1)) != 0 || (changes && !is_shared_ && page->spare.empty()))
      return nullptr;
    return &page->cells[(offset % page_bytes) >> page->cell_bits];
  }

  template <class Body>
  void for_each_cell(std::size_t offset, std::size_t size, bool changes, Body body);
  template <class Body>
  void for_each_stored_run(Body body) const;
  void divide(Page& page, unsigned cell_bits);

  void write_cells(const BlockOrder& order, std::size_t offset, ByteView value, Stamp stamp,
                   bool is_same);
  void check(const BlockOrder& order, const Cell& cell, std::size_t offset, Stamp stamp) const;
  [[noreturn]] void clash(Clash::Cause cause, std::size_t offset, Stamp earlier, Stamp later) const;
  void remember(const BlockOrder& order, Cell& cell, Stamp stamp);
  void make_room(const BlockOrder& order, History& history, Use use) const;

  [[nodiscard]] UseSet uses_since(const Cell& cell) const;
  History& history_of(Cell& cell);
  Stamp new_history();
  void forget_since(Cell& cell);

  const AddressSpace& space_;
  std::span<std::byte> bytes_;
  bool is_shared_;
  bool has_awaited_copies_ = false;
  std::vector<std::unique_ptr<Page>> pages_;
  std::vector<History> histories_;  ///< the first is never used
  std::vector<Time> vacant_histories_;
};

}  // namespace samebits::emulator
