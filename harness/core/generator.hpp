// A framework's random generator: a seed, and an offset that each call advances.
#pragma once

#include <atomic>
#include <cstdint>

namespace samebits {

struct State {
  std::uint64_t seed = 0;
  std::uint64_t offset = 0;  ///< in 32-bit words

  bool operator==(const State&) const = default;
};

/// Hands out ranges of a Philox stream. Threads may share one: their ranges never overlap.
class Generator {
 public:
  explicit Generator(State state) : seed_(state.seed), offset_(state.offset) {}

  /// Returns the state that a call starts from, and moves past its words. Throws BadInput rather
  /// than wrap around to words that were handed out before.
  State reserve(std::uint64_t increment);

  [[nodiscard]] State state() const { return {.seed = seed_, .offset = offset_}; }

 private:
  std::uint64_t seed_;
  std::atomic<std::uint64_t> offset_;
};

}  // namespace samebits
