#include "harness/compute/ops/draw_launches.hpp"

#include <algorithm>

#include "harness/compute/ops/elementwise.hpp"
#include "harness/core/error.hpp"

namespace samebits {
namespace {

std::uint64_t words_reserved(std::uint64_t elements, std::uint64_t lanes, const Setting& setting) {
  const std::uint64_t threads = grid_for(elements, setting.cap) * kernels::block_threads;
  const std::uint64_t waves = ceil_div(elements, threads);
  switch (setting.rules->increment) {
    case reference::Increment::words_read:
      return ceil_div(waves, lanes) * 4;
    case reference::Increment::as_if_four_lanes:
      return ceil_div(waves, 4) * 4;
    case reference::Increment::values_drawn:
      return ceil_div(waves, lanes) * lanes;
  }
  return 0;
}

}  // namespace

DrawLaunches::DrawLaunches(std::uint64_t elements, DType dtype, unsigned lanes,
                           const Setting& setting, std::uint64_t width)
    : element_bytes_(size_of(dtype)), lanes_(lanes), width_(width), cap_(setting.cap) {
  if (elements == 0) return;
  constexpr std::uint64_t two_gib = std::uint64_t{1} << 31;
  const std::uint64_t most = std::min(two_gib / element_bytes_, two_gib - 1);
  const auto must_split = [&](Window part) {
    return setting.rules->splits_past_2gib && part.count > most;
  };

  std::vector<Window> pending{{.first = 0, .count = elements}};
  if (must_split(pending[0])) increment_ = words_reserved(elements, lanes, setting);
  while (!pending.empty()) {
    const Window part = pending.back();
    pending.pop_back();
    if (must_split(part)) {
      const std::uint64_t front = part.count / 2;
      pending.push_back({.first = part.first + front, .count = part.count - front});
      pending.push_back({.first = part.first, .count = front});
    } else {
      parts_.push_back({.elements = part, .offset = increment_});
      increment_ += words_reserved(part.count, lanes, setting);
    }
  }
}

void DrawLaunches::run(Device& device, const DrawRequest& request, const Launch& launch) const {
  const auto& [window, start, out, order] = request;
  for (const Part& part : parts_) {
    const Window& elements = part.elements;
    const std::uint64_t blocks = grid_for(elements.count, cap_);
    const std::uint64_t threads = blocks * kernels::block_threads;
    const State state{.seed = start.seed, .offset = start.offset + part.offset};
    if (!order.axes().empty()) {
      launch_by_element(device, {window, state, out, order}, elements, threads,
                        [&](const kernels::DrawArguments& arguments) {
                          launch(grid_for(request.window.count, cap_), arguments);
                        });
      continue;
    }
    const auto [first, count] = intersection(window, elements);
    if (count == 0) continue;
    launch(blocks, {.out = out + ((first - window.first) * element_bytes_),
                    .seed = state.seed,
                    .offset = state.offset,
                    .first = first - elements.first,
                    .end = first + count - elements.first,
                    .first_wave = (first - elements.first) / width_ / threads});
  }
}

void DrawLaunches::run(const SimdRequest& request) const {
  for (const auto& [elements, offset] : parts_) {
    const Window wanted = intersection(request.window, elements);
    if (wanted.count == 0) continue;
    SimdRequest part = request.narrowed(wanted);
    part.window.first -= elements.first;
    part.start.offset += offset;
    const std::uint64_t blocks = grid_for(elements.count, cap_);
    if (width_ == 1) {
      sample_strided(part, blocks, lanes_);
    } else {
      sample_packed(part, blocks, static_cast<unsigned>(width_));
    }
  }
}

std::uint64_t DrawLaunches::clean_cut(std::uint64_t index) const {
  const auto part = std::ranges::upper_bound(parts_, index, {},
                                             [](const Part& each) { return each.elements.end(); });
  if (part == parts_.end() || width_ > 1) return index;
  const auto [first, count] = part->elements;
  return index - ((index - first) % (lanes_ * grid_for(count, cap_) * kernels::block_threads));
}

void launch_by_element(Device& device, const DrawRequest& request, Window positions,
                       std::uint64_t threads,
                       const std::function<void(const kernels::DrawArguments&)>& launch) {
  const auto& [window, start, out, order] = request;
  kernels::DrawArguments arguments{.out = out,
                                   .seed = start.seed,
                                   .offset = start.offset,
                                   .first = window.first,
                                   .end = window.end()};
  if (order.axes().empty()) return launch(arguments);

  if (order.axes().size() > kernels::Strides::max_axes) {
    throw BadInput("the kernels take at most {} permuted axes", kernels::Strides::max_axes);
  }
  kernels::Permutation permutation{
      .threads = threads, .first = positions.first, .count = positions.count};
  for (const auto& [size, step] : order.axes())
    permutation.positions.axes[permutation.positions.rank++] = {size, step};
  const DeviceBuffer uploaded(device, std::as_bytes(std::span(&permutation, 1)));
  arguments.permutation = uploaded.address();
  launch(arguments);
}

}  // namespace samebits
