#include "reference/max.hpp"

#include <algorithm>

#include "harness/compute/ops/elementwise.hpp"
#include "harness/compute/ops/registry.hpp"
#include "harness/compute/ops/simd_max.hpp"
#include "harness/core/format.hpp"

namespace samebits {
namespace {

using kernels::block_threads;
using kernels::MaxArguments;
using kernels::Strides;

static_assert(2 * std::size_t{Strides::max_axes} >= max_dimensions,
              "once neighbours are merged, kept and reduced axes alternate");

/// Shorter runs would leave most of a block idle.
constexpr std::uint64_t shortest_run_for_a_block = 64;

/// Cutting an output's inputs finer than this costs more in the second pass than it gains.
constexpr std::uint64_t fewest_inputs_per_thread = 4;

/// The kept axes of a contiguous input, or the reduced ones, with neighbours merged.
Strides merged_axes(const Shape& shape, const reference::Reduction& reduction, bool reduced) {
  Strides strides{};
  std::uint64_t stride = 1;
  for (std::size_t axis = shape.size(); axis-- > 0; stride *= shape[axis]) {
    if (shape[axis] == 1 || reduction.reduces(axis) != reduced) continue;
    Strides::Axis* const inner = strides.rank > 0 ? &strides.axes[strides.rank - 1] : nullptr;
    if (inner != nullptr && inner->size * inner->stride == stride) {
      inner->size *= shape[axis];
    } else {
      strides.axes[strides.rank++] = {.size = shape[axis], .stride = stride};
    }
  }
  if (strides.rank == 0) strides.axes[strides.rank++] = {.size = 1, .stride = 0};
  return strides;
}

Strides one_axis(std::uint64_t size, std::uint64_t stride) {
  return {.rank = 1, .axes = {{.size = size, .stride = stride}}};
}

bool suits_blocks(const Strides& reduced) {
  return reduced.axes[0].stride == 1 && reduced.axes[0].size >= shortest_run_for_a_block;
}

class MaxPlan final : public Plan {
 public:
  MaxPlan(const Call& call, std::int64_t cap, const reference::Reduction& reduction)
      : Plan(call.dtype, reduction.output_shape(call.arguments.flag("keepdim"))),
        cap_(cap),
        reduction_(reduction),
        input_(call.only_input()) {}

  void compute_reference(State /*start*/, Window window, std::span<std::byte> out) const override {
    const Bytes bytes = whole_input();
    visit_common(dtype(), [&]<class T>() {
      const std::span<const T> input = elements_as<T>(bytes);
      compute_each(window, out, [&](std::uint64_t index) { return reduction_.max(input, index); });
    });
  }

  /// With too few outputs to fill the grid, a first pass reduces parts of each output's inputs,
  /// and a second reduces those.
  void launch(Device& device, State /*start*/, Window window, Address out) const override {
    const DeviceBuffer input(device, whole_input());
    MaxArguments pass{.out = out,
                      .in = input.address(),
                      .first = window.first,
                      .count = window.count,
                      .length = element_count(input_->shape, dtype()) / whole().count,
                      .kept = merged_axes(input_->shape, reduction_, false),
                      .reduced = merged_axes(input_->shape, reduction_, true)};

    const std::uint64_t threads_per_part = suits_blocks(pass.reduced) ? block_threads : 1;
    const std::uint64_t parts_in_grid =
        static_cast<std::uint64_t>(cap_) * block_threads / threads_per_part;
    const std::uint64_t max_parts =
        std::min(ceil_div(parts_in_grid, pass.count),
                 ceil_div(pass.length, threads_per_part * fewest_inputs_per_thread));
    // Parts of equal length may run out early, and an empty part would have no maximum.
    const std::uint64_t parts = ceil_div(pass.length, ceil_div(pass.length, max_parts));
    if (parts == 1) {
      launch_pass(device, pass, 1);
      return;
    }

    const DeviceBuffer partial(device, pass.count * parts * size_of(dtype()));
    pass.out = partial.address();
    launch_pass(device, pass, parts);
    launch_pass(device,
                {.out = out,
                 .in = partial.address(),
                 .count = pass.count,
                 .length = parts,
                 .kept = one_axis(pass.count, parts),
                 .reduced = one_axis(parts, 1)},
                1);
    partial.check_guards();
  }

  [[nodiscard]] bool has_simd_kernel() const override { return true; }

  void compute_simd(const simd::Kernels& kernels, State /*start*/, Window window,
                    std::span<std::byte> out) const override {
    reduce_with_simd(kernels, *input_, merged_axes(input_->shape, reduction_, false),
                     merged_axes(input_->shape, reduction_, true), window, out);
  }

  /// The partial results are never more than the input.
  [[nodiscard]] std::vector<std::uint64_t> scratch(Window /*window*/) const override {
    return {input_bytes(), input_bytes()};
  }

 private:
  [[nodiscard]] std::uint64_t input_bytes() const {
    return input_->whole().count * size_of(dtype());
  }

  [[nodiscard]] Bytes whole_input() const {
    require_memory(input_bytes(), "the input of max");
    return input_->read(input_->whole());
  }

  void launch_pass(Device& device, MaxArguments pass, std::uint64_t parts) const {
    pass.parts = parts;
    pass.part_length = ceil_div(pass.length, parts);
    const bool by_block = suits_blocks(pass.reduced);
    device.launch(
        {"max", formatted("max_by_{}_{}", by_block ? "block" : "thread", name_of(dtype()))},
        grid_for(pass.count * parts * (by_block ? block_threads : 1), cap_), pass);
  }

  std::int64_t cap_;
  reference::Reduction reduction_;
  InputPointer input_;
};

std::unique_ptr<Plan> plan_max(const Call& call, const Setting& setting) {
  const Axes axes = call.arguments.find<Axes>("axes").value_or(Axes{});
  return std::make_unique<MaxPlan>(call, setting.cap, reference::Reduction(call.shape, axes));
}

}  // namespace

Op max_op() {
  return {.name = "max",
          .aliases = {"amax"},
          .summary = "the largest element over some axes, or over all",
          .revision = 1,
          .inputs = {{"x", InputDeclaration::IfAbsent::refused}},
          .holds_whole_tensor = true,
          .has_simd_kernel = true,
          .same_under_all_rules = true,
          .may_give_either_zero = true,
          .parameters = {{"axes", Parameter::Kind::axes, Parameter::optional, {"axis", "dim"}},
                         {"keepdim", Parameter::Kind::flag, "false", {"keepdims", "keep_dim"}}},
          .torch_dtypes = common_dtypes(),
          .paddle_dtypes = common_dtypes(),
          .plan = plan_max};
}

}  // namespace samebits
