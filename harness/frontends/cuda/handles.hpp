// The handles of streams, events, memory pools and contexts. All work is done at once, so these are
// only records. A handle is never given out twice, so one that is used after its end is caught.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <map>
#include <string_view>

#include "harness/frontends/cuda/failures.hpp"

namespace samebits::stand_in {

inline std::uint64_t address_of(const void* pointer) {
  return std::bit_cast<std::uint64_t>(pointer);
}

template <class Pointer = void*>
Pointer pointer_to(std::uint64_t address) {
  return std::bit_cast<Pointer>(address);
}

template <class Handle, class Record>
class Handles {
 public:
  /// The handles below `built_in` always exist, as the default streams do.
  explicit Handles(std::string_view noun, std::uint64_t built_in = 0)
      : noun_(noun), built_in_(built_in) {}

  Handle add(const Record& record = {}) {
    next_ += 16;  // PyTorch keeps flags in the low bits of a stream's handle
    records_.emplace(next_, record);
    return pointer_to<Handle>(next_);
  }

  Record& operator[](Handle handle) {
    if (address_of(handle) < built_in_) return records_[address_of(handle)];
    return find(handle)->second;
  }

  void remove(Handle handle) { records_.erase(find(handle)); }
  void clear() { records_.clear(); }
  [[nodiscard]] bool empty() const { return records_.empty(); }

 private:
  auto find(Handle handle) {
    const auto found = records_.find(address_of(handle));
    if (found == records_.end() || found->first < built_in_) {
      throw Misuse(cudaErrorInvalidResourceHandle, "the {} was never created, or is destroyed",
                   noun_);
    }
    return found;
  }

  std::string_view noun_;
  std::uint64_t built_in_;
  std::uint64_t next_ = 1 << 20;
  std::map<std::uint64_t, Record> records_;
};

struct Stream {
  unsigned flags = 0;
  int priority = 0;
};

inline constexpr int greatest_stream_priority = -5;

struct Event {
  unsigned flags = 0;
  bool is_recorded = false;
};

/// Memory that is freed goes back to the machine at once, so a pool's settings change nothing.
struct Pool {
  std::array<int, 3> reuse{1, 1, 1};
  std::uint64_t release_threshold = 0;
};

inline constexpr std::uint64_t default_pool = 1;

/// All contexts share one memory.
struct Context {};

}  // namespace samebits::stand_in
