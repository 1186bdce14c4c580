#include "harness/compute/ops/drawing_plan.hpp"

#include "reference/refusal.hpp"

namespace samebits {

reference::Source Draws::source(std::uint64_t index, std::uint64_t offset) const {
  return std::visit([&](const auto& rule) { return rule.source(order.position_of(index), offset); },
                    layout);
}

std::uint64_t DrawingPlan::reference_increment() const {
  return std::visit([](const auto& rule) { return rule.increment(); }, draws_.layout);
}

std::optional<Origin> DrawingPlan::origin(State start, std::uint64_t index) const {
  const auto [position, lane] = draws_.source(index, start.offset);
  return Origin{.block = position.thread / reference::block_threads,
                .thread = position.thread % reference::block_threads,
                .counter = position.counter(),
                .first_word = position.word,
                .lane = lane};
}

Trace DrawingPlan::trace(State /*start*/) const {
  const auto* const packed = std::get_if<reference::PackedLayout>(&draws_.layout);
  return {packed != nullptr
              ? packed->footprint()
              : std::get<reference::Layout>(draws_.layout).footprint(draws_.pairs_lanes),
          draws_.order};
}

Shape strides_of(const Call& call) {
  return call.strides.empty() ? reference::row_major_strides(call.shape) : call.strides;
}

void require_no_overlap(const Call& call) {
  reference::require(!reference::placement_of(call.shape, strides_of(call)).may_overlap,
                     "these strides may put two elements in one place");
}

reference::Order fill_order(const Call& call) {
  if (call.strides.empty()) return {};
  require_no_overlap(call);
  const reference::Placement placement = reference::placement_of(call.shape, call.strides);
  reference::require(
      !placement.has_gaps || placement.last_offset * size_of(call.dtype) < 0x7FFFFFFF,
      "the split of a view with gaps that spans 2 GiB or more is not modelled");
  return reference::Order::in_memory(call.shape, call.strides);
}

}  // namespace samebits
