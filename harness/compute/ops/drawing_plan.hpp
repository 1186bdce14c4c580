// What the ops that draw element by element share.
#pragma once

#include <cstdint>
#include <utility>
#include <variant>

#include "harness/compute/ops/elementwise.hpp"
#include "harness/compute/ops/op.hpp"
#include "reference/layout.hpp"
#include "reference/packed_layout.hpp"

namespace samebits {

/// The reference's side of a call: where each element's words come from.
struct Draws {
  std::variant<reference::Layout, reference::PackedLayout> layout;
  reference::Order order;
  bool pairs_lanes = false;

  [[nodiscard]] reference::Source source(std::uint64_t index, std::uint64_t offset) const;

  /// Stores element(words, lane, index) for each index in the window.
  template <class Element>
  void compute(State start, Window window, std::span<std::byte> out, Element element) const {
    compute_each(window, out, [&](std::uint64_t index) {
      const auto [position, lane] = source(index, start.offset);
      return element(reference::draw(start.seed, position), lane, index);
    });
  }
};

class DrawingPlan : public Plan {
 public:
  DrawingPlan(DType dtype, Shape shape, Draws draws)
      : Plan(dtype, std::move(shape)), draws_(std::move(draws)) {}

  [[nodiscard]] std::uint64_t reference_increment() const override;
  [[nodiscard]] std::optional<Origin> origin(State start, std::uint64_t index) const override;
  [[nodiscard]] Trace trace(State start) const override;

 protected:
  [[nodiscard]] const Draws& draws() const { return draws_; }
  [[nodiscard]] bool is_row_major() const { return draws_.order.axes().empty(); }

 private:
  Draws draws_;
};

/// The call's strides, or the row-major ones.
Shape strides_of(const Call& call);

/// Throws Refusal if the call's strides may put two elements in one place.
void require_no_overlap(const Call& call);

/// The order in which a sampler fills its output. Throws Refusal for strides that it cannot fill.
reference::Order fill_order(const Call& call);

}  // namespace samebits
