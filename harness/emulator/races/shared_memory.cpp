#include "harness/emulator/races/shared_memory.hpp"

#include <algorithm>
#include <bit>

namespace samebits::emulator {
namespace {

constexpr std::size_t max_logged_loads = 1 << 13;

}  // namespace

/// No copy straddles two zones, as they have at least 16 bytes.
SharedShadow::SharedShadow(const AddressSpace& space, std::span<std::byte> bytes,
                           const BlockOrder& order)
    : bytes_(bytes),
      order_(order),
      shadow_(space, bytes, true),
      zone_bits_(static_cast<unsigned>(
          std::bit_width((std::max<std::size_t>(bytes.size(), 1024) - 1) / 64))) {}

void SharedShadow::start() {
  shadow_.clear();
  copies_ = {};
  copying_ = 0;
  settle();
}

void SharedShadow::settle() {
  written_ = copying_;
  logged_ = 0;
  log_.clear();
}

SharedShadow::Zones SharedShadow::zones_of(std::size_t offset, std::size_t size) const {
  return (Zones{2} << ((offset + size - 1) >> zone_bits_)) - (Zones{1} << (offset >> zone_bits_));
}

SharedShadow::Zones SharedShadow::zones_of(const Offsets& offsets, std::size_t size) const {
  std::uint32_t lowest = offsets[0];
  std::uint32_t highest = offsets[0];
  for (const std::uint32_t offset : offsets) {
    lowest = std::min(lowest, offset);
    highest = std::max(highest, offset);
  }
  return zones_of(lowest, highest - lowest + size);
}

void SharedShadow::log(const Load& load) {
  if (log_.size() == max_logged_loads) replay(~Zones{0});
  log_.push_back(load);
  logged_ |= load.zones != 0 ? load.zones : ~Zones{0};
}

void SharedShadow::read(const Offsets& offsets, LaneMask lanes, std::size_t size, Stamp stamp) {
  const Zones zones = written_ == 0 ? 0 : zones_of(offsets, size);
  if ((zones & written_) == 0)
    return log({offsets, stamp, lanes, static_cast<std::uint16_t>(size), true, zones});
  for_each_lane(lanes,
                [&](unsigned lane) { shadow_.read(order_, offsets[lane], size, stamp.by(lane)); });
}

void SharedShadow::read(std::size_t offset, std::size_t size, Stamp stamp) {
  const Zones zones = zones_of(offset, size);
  if ((zones & written_) != 0) return shadow_.read(order_, offset, size, stamp);
  if (log_.empty() || log_.back().is_by_lane || log_.back().stamp != stamp ||
      log_.back().size != size || log_.back().used == all_lanes)
    log({{}, stamp, 0, static_cast<std::uint16_t>(size), false, zones});
  Load& load = log_.back();
  load.offsets[std::countr_one(load.used)] = static_cast<std::uint32_t>(offset);
  load.used = (load.used << 1) | 1;
  load.zones |= zones;
  logged_ |= zones;
}

void SharedShadow::replay(Zones zones) {
  logged_ = 0;
  std::size_t kept = 0;
  for (Load& load : log_) {
    if (load.zones == 0) load.zones = zones_of(load.offsets, load.size);
    if ((load.zones & zones) == 0) {
      logged_ |= load.zones;
      log_[kept++] = load;
      continue;
    }
    for_each_lane(load.used, [&](unsigned i) {
      shadow_.note(order_, load.offsets[i], load.size,
                   load.is_by_lane ? load.stamp.by(i) : load.stamp);
    });
  }
  log_.resize(kept);
}

Shadow& SharedShadow::shadow_for(std::size_t offset, std::size_t size, Use use) {
  if (use == Use::read || use == Use::poll) return shadow_;
  const Zones zones = zones_of(offset, size);
  if ((zones & logged_) != 0) replay(zones);
  written_ |= zones;
  if (use == Use::copy) {
    ++copies_[offset >> zone_bits_];
    copying_ |= zones;
  }
  return shadow_;
}

void SharedShadow::land(std::size_t offset, std::size_t size, Stamp stamp) {
  if (--copies_[offset >> zone_bits_] == 0) copying_ &= ~zones_of(offset, size);
  shadow_.land(order_, offset, size, stamp);
}

}  // namespace samebits::emulator
