#include "harness/emulator/races/global_memory.hpp"

#include <functional>

namespace samebits::emulator {

GlobalShadows::Allocation& GlobalShadows::allocation_of(const std::byte* byte) {
  const auto next = touched_.upper_bound(byte);
  if (next != touched_.end() && !std::less()(byte, next->second.bytes.data())) return next->second;
  const AddressSpace::Allocation found = space_.allocation_of(byte);
  return touched_.emplace(found.bytes.data() + found.bytes.size(), Allocation{found}).first->second;
}

void GlobalShadows::note_first_store(Allocation& allocation) {
  if (!allocation.shadow) allocation.shadow.emplace(space_, allocation.bytes, false);
  if (allocation.has_unrecorded_loads) throw StartAgain{};
  allocation.is_stored_to = true;
}

void GlobalShadows::rewind() {
  for (auto& [end, allocation] : touched_) {
    if (allocation.shadow) {
      allocation.shadow->undo_stores();
      allocation.shadow.emplace(space_, allocation.bytes, false);
    }
    allocation.has_unrecorded_loads = allocation.is_stored_to = false;
  }
}

void GlobalShadows::add_to(LaunchReport& report) const {
  for (const auto& [end, allocation] : touched_) {
    if (!allocation.is_stored_to || !allocation.shadow) continue;
    std::vector<bool>& stored = report.stored[allocation.address];
    stored.resize(allocation.bytes.size());
    allocation.shadow->mark_stored(stored);
  }
}

}  // namespace samebits::emulator
