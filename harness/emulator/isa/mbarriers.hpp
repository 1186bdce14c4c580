// The mbarrier objects in a block's shared memory, as the PTX ISA describes them under "mbarrier".
//
// A phase completes when no arrival is pending and no transaction is expected. The objects are
// opaque, so their state is kept here, and not in their eight bytes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>

#include "harness/emulator/isa/warp.hpp"

namespace samebits::emulator {

struct Mbarrier {
  /// An arrival that cp.async.mbarrier.arrive has promised for when a thread's copies land.
  struct Promise {
    const Warp* warp;
    unsigned lane;
    std::uint64_t copies;  ///< how many the thread had started
  };

  const std::byte* bytes = nullptr;
  std::int64_t expected = 0;  ///< arrivals in each phase
  std::int64_t pending = 0;
  std::int64_t transactions = 0;
  std::uint32_t phase = 0;
  std::deque<Promise> promises;
};

/// The valid objects, by their bytes.
struct Mbarriers : std::map<const std::byte*, Mbarrier> {};

}  // namespace samebits::emulator
