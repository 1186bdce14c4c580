// The shadows of the global allocations that a launch touches.
//
// Most loads are from inputs, which nothing stores to. So an allocation gets a shadow only with its
// first store. If loads from it have gone unrecorded by then, the launch is undone and starts
// again, and this time the allocation has a shadow from the start.
#pragma once

#include <cstddef>
#include <map>
#include <optional>

#include "harness/core/launch_report.hpp"
#include "harness/emulator/races/shadow.hpp"

namespace samebits::emulator {

/// Thrown when the launch must start again.
struct StartAgain {};

class GlobalShadows {
 public:
  struct Allocation : AddressSpace::Allocation {
    std::optional<Shadow> shadow;
    bool has_unrecorded_loads = false;
    bool is_stored_to = false;
  };

  explicit GlobalShadows(const AddressSpace& space) : space_(space) {}

  Allocation& allocation_of(const std::byte* byte);

  /// Null for a load that need not be recorded. May throw StartAgain.
  Shadow* shadow_for(Allocation& allocation, Use use) {
    if (use == Use::read || use == Use::poll) {
      allocation.has_unrecorded_loads = !allocation.shadow;
    } else if (!allocation.is_stored_to) {
      note_first_store(allocation);
    }
    return allocation.shadow ? &*allocation.shadow : nullptr;
  }

  /// Undoes all stores, and forgets all accesses.
  void rewind();

  void add_to(LaunchReport& report) const;

 private:
  void note_first_store(Allocation& allocation);

  const AddressSpace& space_;
  std::map<const std::byte*, Allocation> touched_;  ///< by the end of their bytes
};

}  // namespace samebits::emulator
