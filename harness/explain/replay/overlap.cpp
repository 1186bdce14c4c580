#include "harness/explain/replay/overlap.hpp"

#include <algorithm>
#include <mutex>
#include <utility>

#include "harness/core/interrupt.hpp"
#include "harness/core/parallel.hpp"

namespace samebits {
namespace {

using reference::Footprint;
using reference::ThreadUses;
using reference::WordUse;

/// Calls visit(first, end) for parts of the threads, on all cores. In most footprints a few threads
/// stand for all, but poisson's has to be walked one by one.
void in_parts(std::uint64_t threads,
              const std::function<void(std::uint64_t, std::uint64_t)>& visit) {
  const std::uint64_t part = std::max<std::uint64_t>(1 << 19, threads / 256);
  parallel_for(ceil_div(threads, part), [&](std::uint64_t index, unsigned) {
    throw_if_interrupted();
    visit(index * part, std::min(threads, (index + 1) * part));
  });
}

std::uint64_t reach_of(const Footprint& footprint) {
  std::mutex mutex;
  std::uint64_t reach = 0;
  in_parts(footprint.threads, [&](std::uint64_t thread, std::uint64_t end) {
    std::uint64_t furthest = 0;
    while (thread < end) {
      const ThreadUses found = footprint.of_thread(thread);
      for (const WordUse& use : found.uses) furthest = std::max(furthest, use.end());
      thread = found.alike_until;
    }
    const std::scoped_lock lock(mutex);
    reach = std::max(reach, furthest);
  });
  return reach;
}

/// A footprint, with its words counted from a start that it shares with another.
struct Placed {
  const Footprint& footprint;
  std::uint64_t shift;
};

struct Shared {
  std::uint64_t elements = 0;
  const WordUse* earlier = nullptr;  ///< the first pair
  const WordUse* later = nullptr;
};

Shared shared_in_thread(const ThreadUses& earlier, std::uint64_t earlier_shift,
                        const ThreadUses& later, std::uint64_t later_shift) {
  Shared shared;
  auto candidate = earlier.uses.begin();
  for (const WordUse& use : later.uses) {
    while (candidate != earlier.uses.end() &&
           candidate->end() + earlier_shift <= use.first_word + later_shift)
      ++candidate;
    if (candidate == earlier.uses.end()) break;
    if (candidate->first_word + earlier_shift >= use.end() + later_shift) continue;
    if (shared.elements++ == 0) shared = {1, &*candidate, &use};
  }
  return shared;
}

/// The indices are positions in each call's own order.
Overlap overlap_of(const Placed& earlier, const Placed& later) {
  std::mutex mutex;
  std::uint64_t elements = 0;
  std::uint64_t first_thread = ~std::uint64_t{0};
  in_parts(std::min(earlier.footprint.threads, later.footprint.threads), [&](std::uint64_t thread,
                                                                             std::uint64_t end) {
    ThreadUses a{.alike_until = 0};
    ThreadUses b{.alike_until = 0};
    while (thread < end) {
      if (thread >= a.alike_until) a = earlier.footprint.of_thread(thread);
      if (thread >= b.alike_until) b = later.footprint.of_thread(thread);
      const std::uint64_t until = std::min({a.alike_until, b.alike_until, end});
      if (const std::uint64_t count = shared_in_thread(a, earlier.shift, b, later.shift).elements) {
        const std::scoped_lock lock(mutex);
        elements += count * (until - thread);
        first_thread = std::min(first_thread, thread);
      }
      thread = until;
    }
  });
  if (elements == 0) return {};
  const ThreadUses a = earlier.footprint.of_thread(first_thread);
  const ThreadUses b = later.footprint.of_thread(first_thread);
  const Shared pair = shared_in_thread(a, earlier.shift, b, later.shift);
  return {.elements = elements,
          .earlier_index = pair.earlier->element,
          .later_index = pair.later->element};
}

}  // namespace

std::vector<Overlap> OverlapFinder::add(std::size_t call, State start, Trace trace) {
  const std::uint64_t reach = reach_of(trace.footprint);
  if (reach == 0) return {};
  Stream& stream = by_seed_[start.seed];

  std::vector<Overlap> overlaps;
  auto entry =
      stream.by_offset.lower_bound(start.offset - std::min(start.offset, stream.longest_reach));
  for (; entry != stream.by_offset.end() && overlaps.size() < max_per_call; ++entry) {
    const auto& [offset, known] = *entry;
    const std::uint64_t base = std::min(offset, start.offset);
    if (offset - base >= reach) break;
    if (start.offset - base >= known.reach) continue;
    const Overlap found =
        overlap_of({known.trace.footprint, offset - base}, {trace.footprint, start.offset - base});
    if (found.elements == 0) continue;
    overlaps.push_back({known.call, found.elements, known.trace.order.index_at(found.earlier_index),
                        trace.order.index_at(found.later_index)});
  }
  stream.longest_reach = std::max(stream.longest_reach, reach);
  stream.by_offset.emplace(start.offset, Known{call, reach, std::move(trace)});
  return overlaps;
}

}  // namespace samebits
