// What the race detector remembers of one access: who made it, when, how, and at which statement.
#pragma once

#include <cstdint>
#include <vector>

#include "harness/core/error.hpp"
#include "harness/emulator/isa/warp.hpp"

namespace samebits::emulator {

/// A block's time moves on when its threads synchronise. No two blocks ever have the same time.
using Time = std::uint32_t;

/// Blocks are numbered in the order in which they start.
using BlockNumber = std::uint32_t;

enum class Use : std::uint8_t {
  none,
  read,
  poll,  ///< an atomic load, or a load that serves as one
  write,
  volatile_write,
  copy,       ///< the write of a cp.async that has not landed
  reduction,  ///< an atomic write that tells its thread nothing
  update,     ///< an atomic whose result is used
};

/// Bit i stands for the Use of value i.
using UseSet = unsigned;

constexpr UseSet set_of(auto... uses) { return ((1U << static_cast<unsigned>(uses)) | ...); }
constexpr bool is_in(Use use, UseSet set) { return (set_of(use) & set) != 0; }

class Stamp {
 public:
  static constexpr std::uint32_t max_statements = 1 << 19;

  Stamp() = default;
  Stamp(Time time, Use use, unsigned warp, std::uint32_t statement)
      : time_(time), bits_((statement << 13) | (static_cast<unsigned>(use) << 10) | (warp << 5)) {}

  [[nodiscard]] Stamp by(unsigned lane) const {
    Stamp stamp = *this;
    stamp.bits_ = (bits_ & ~31U) | lane;
    return stamp;
  }

  [[nodiscard]] Time time() const { return time_; }
  [[nodiscard]] unsigned lane() const { return bits_ % warp_size; }
  [[nodiscard]] unsigned warp() const { return thread() / warp_size; }
  [[nodiscard]] unsigned thread() const { return bits_ % 1024; }
  [[nodiscard]] Use use() const { return static_cast<Use>((bits_ >> 10) % 8); }
  [[nodiscard]] std::uint32_t statement() const { return bits_ >> 13; }

  bool operator==(const Stamp&) const = default;

 private:
  Time time_ = 0;
  std::uint32_t bits_ = 0;
};

/// Hands out times to blocks, a stretch at once, so that a stamp needs no room for its block.
class Timeline {
 public:
  /// `index` is the block's place in the grid. Returns its first time.
  Time start_block(std::uint64_t index) {
    blocks_.push_back({index});
    return new_stretch(static_cast<BlockNumber>(blocks_.size() - 1));
  }
  void finish_block(BlockNumber block) { blocks_[block].has_finished = true; }

  Time after(Time time) {
    return (time + 1) % stretch != 0 ? time + 1 : new_stretch(block_at(time));
  }

  [[nodiscard]] BlockNumber block_at(Time time) const { return owners_[time / stretch]; }
  [[nodiscard]] std::uint64_t index_of(BlockNumber block) const { return blocks_[block].index; }
  [[nodiscard]] bool has_finished(BlockNumber block) const { return blocks_[block].has_finished; }

 private:
  static constexpr Time stretch = 32;

  struct Block {
    std::uint64_t index;
    bool has_finished = false;
  };

  Time new_stretch(BlockNumber block) {
    if (owners_.size() == (std::uint64_t{1} << 32) / stretch)
      throw CannotRun("the launch synchronises too often for the race detector; make it smaller");
    owners_.push_back(block);
    return static_cast<Time>(owners_.size() - 1) * stretch;
  }

  std::vector<Block> blocks_;
  std::vector<BlockNumber> owners_;  ///< by stretch
};

}  // namespace samebits::emulator
