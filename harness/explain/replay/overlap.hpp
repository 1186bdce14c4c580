// Finds the calls that make elements from the same Philox words. Nothing here knows of any
// framework's defects: it follows from each call's seed, offset and footprint.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <vector>

#include "harness/compute/ops/op.hpp"

namespace samebits {

struct Overlap {
  std::size_t earlier_call;
  std::uint64_t elements;  ///< of the later call, that use a word which the earlier one used

  // One such pair, as flat row-major indices.
  std::uint64_t earlier_index;
  std::uint64_t later_index;
};

class OverlapFinder {
 public:
  static constexpr std::size_t max_per_call = 8;

  /// Adds the next call, and returns where it overlaps those before it. None is a proof that it
  /// shares no word with any of them.
  std::vector<Overlap> add(std::size_t call, State start, Trace trace);

 private:
  struct Known {
    std::size_t call;
    std::uint64_t reach;  ///< past its offset, of the last word that it uses
    Trace trace;
  };
  struct Stream {
    std::multimap<std::uint64_t, Known> by_offset;
    std::uint64_t longest_reach = 0;
  };

  std::map<std::uint64_t, Stream> by_seed_;
};

}  // namespace samebits
