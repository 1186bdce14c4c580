#include "harness/emulator/races/clock.hpp"

#include <algorithm>
#include <array>
#include <vector>

namespace samebits::emulator {

/// A binary trie over the bits of block numbers, from the lowest. A leaf describes one block.
struct Clock::Node {
  struct Entry {
    unsigned warp;
    Time time;
    LaneMask lanes;

    bool operator==(const Entry&) const = default;
  };

  std::array<Tree, 2> children;
  BlockNumber block = 0;
  Time all_threads = 0;
  std::vector<Entry> later;  ///< by warp and then newest first, with each lane at most once

  [[nodiscard]] bool is_leaf() const { return !children[0] && !children[1]; }
};

Clock Clock::of_block(BlockNumber block, Time time) {
  Clock clock;
  clock.root_ = std::make_shared<Node>(Node{.block = block, .all_threads = time});
  return clock;
}

Clock Clock::of_lanes(BlockNumber block, unsigned warp, LaneMask lanes, Time time) {
  Clock clock;
  clock.root_ = std::make_shared<Node>(Node{.block = block, .later = {{warp, time, lanes}}});
  return clock;
}

LaneMask Clock::known_lanes(BlockNumber block, unsigned warp, Time time) const {
  const Node* node = root_.get();
  for (BlockNumber path = block; node != nullptr && !node->is_leaf(); path /= 2)
    node = node->children[path % 2].get();
  if (node == nullptr || node->block != block) return 0;
  if (time < node->all_threads) return all_lanes;
  LaneMask lanes = 0;
  for (const Node::Entry& entry : node->later) {
    if (entry.warp == warp && time < entry.time) lanes |= entry.lanes;
  }
  return lanes;
}

/// Returns one of its arguments whenever it can, since later joins skip the parts that are shared.
Clock::Tree Clock::joined(const Tree& a, const Tree& b, unsigned depth) {
  if (!a || a == b) return b;
  if (!b) return a;
  if (a->is_leaf() && b->is_leaf() && a->block == b->block) return joined_leaves(a, b);

  static const Tree nothing;
  const auto child = [&](const Tree& tree, unsigned side) -> const Tree& {
    if (!tree->is_leaf()) return tree->children[side];
    return (tree->block >> depth) % 2 == side ? tree : nothing;
  };
  std::array children{joined(child(a, 0), child(b, 0), depth + 1),
                      joined(child(a, 1), child(b, 1), depth + 1)};
  if (children == b->children) return b;
  if (children == a->children) return a;
  return std::make_shared<Node>(Node{.children = std::move(children)});
}

Clock::Tree Clock::joined_leaves(const Tree& a, const Tree& b) {
  Node leaf{.block = a->block, .all_threads = std::max(a->all_threads, b->all_threads)};
  std::vector<Node::Entry>& entries = leaf.later;
  entries.resize(a->later.size() + b->later.size());
  std::ranges::merge(a->later, b->later, entries.begin(), [](const auto& x, const auto& y) {
    return x.warp != y.warp ? x.warp < y.warp : x.time > y.time;
  });

  std::size_t kept = 0;
  LaneMask covered = 0;
  for (Node::Entry entry : entries) {
    const bool continues_warp = kept > 0 && entries[kept - 1].warp == entry.warp;
    if (!continues_warp) covered = 0;
    entry.lanes &= ~covered;
    covered |= entry.lanes;
    if (entry.lanes == 0 || entry.time <= leaf.all_threads) continue;
    if (continues_warp && entries[kept - 1].time == entry.time) {
      entries[kept - 1].lanes |= entry.lanes;
    } else {
      entries[kept++] = entry;
    }
  }
  entries.resize(kept);

  if (leaf.all_threads == b->all_threads && entries == b->later) return b;
  if (leaf.all_threads == a->all_threads && entries == a->later) return a;
  return std::make_shared<Node>(std::move(leaf));
}

}  // namespace samebits::emulator
