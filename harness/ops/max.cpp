#include "reference/max.hpp"

#include <algorithm>
#include <cstring>

#include "harness/core/format.hpp"
#include "harness/ops/elementwise.hpp"
#include "harness/ops/registry.hpp"
#include "harness/ops/simd_draws.hpp"

namespace samebits {
namespace {

using kernels::block_threads;
using kernels::MaxArguments;
using kernels::Strides;

static_assert(2 * std::size_t{Strides::most_axes} >= most_dimensions,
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

std::uint64_t offset_at(std::uint64_t index, const Strides& strides) {
  std::uint64_t offset = 0;
  for (const auto [size, stride] : std::span(strides.axes).first(strides.rank - 1)) {
    offset += index % size * stride;
    index /= size;
  }
  return offset + (index * strides.axes[strides.rank - 1].stride);
}

/// The vectors run along the innermost axis, whether that is reduced or kept.
struct SimdReduction {
  const simd::Kernels& kernels;
  DType dtype;
  std::span<const std::byte> input;
  std::uint64_t length;  ///< inputs per output
  Strides kept;
  Strides reduced;

  void compute(Window window, std::byte* out) const {
    const simd::Type type = simd_type(dtype);
    const std::size_t size = size_of(dtype);
    const bool reduces_runs = reduced.axes[0].stride == 1;
    const std::uint64_t run = reduces_runs ? reduced.axes[0].size : 1;
    const std::uint64_t row = reduces_runs ? 1 : kept.axes[0].size;
    for (std::uint64_t output = window.first; output < window.end();) {
      const std::uint64_t count = std::min(row - (output % row), window.end() - output);
      const std::byte* const first = &input[offset_at(output, kept) * size];
      std::memcpy(out, first, count * size);
      for (std::uint64_t i = 0; i < length; i += run) {
        const std::byte* const in = first + (offset_at(i, reduced) * size);
        if (reduces_runs) {
          kernels.raise_one(type, in, run, out);
        } else {
          kernels.raise_each(type, in, count, out);
        }
      }
      output += count;
      out += count * size;
    }
  }
};

class MaxPlan final : public Plan {
 public:
  MaxPlan(const Call& call, std::int64_t cap, const reference::Reduction& reduction)
      : Plan(call.dtype, reduction.output_shape(call.arguments.flag("keepdim"))),
        cap_(cap),
        reduction_(reduction),
        input_(call.input) {}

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
                      .length = inputs_per_output(),
                      .kept = merged_axes(input_->shape, reduction_, false),
                      .reduced = merged_axes(input_->shape, reduction_, true)};

    const std::uint64_t threads_per_part = suits_blocks(pass.reduced) ? block_threads : 1;
    const std::uint64_t parts_in_grid =
        static_cast<std::uint64_t>(cap_) * block_threads / threads_per_part;
    const std::uint64_t most_parts =
        std::min(ceil_div(parts_in_grid, pass.count),
                 ceil_div(pass.length, threads_per_part * fewest_inputs_per_thread));
    // Parts of equal length may run out early, and an empty part would have no maximum.
    const std::uint64_t parts = ceil_div(pass.length, ceil_div(pass.length, most_parts));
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
    constexpr std::uint64_t batch = 2048;  // outputs, which stay in the first-level cache
    const Bytes input = whole_input();
    const SimdReduction reduction{kernels,
                                  dtype(),
                                  input,
                                  inputs_per_output(),
                                  merged_axes(input_->shape, reduction_, false),
                                  merged_axes(input_->shape, reduction_, true)};
    parallel_for(ceil_div(window.count, batch), [&](std::uint64_t task, unsigned) {
      const std::uint64_t done = task * batch;
      reduction.compute({window.first + done, std::min(batch, window.count - done)},
                        &out[done * size_of(dtype())]);
    });
  }

  /// The partial results are never more than the input.
  [[nodiscard]] std::vector<std::uint64_t> scratch(Window /*window*/) const override {
    return {input_bytes(), input_bytes()};
  }

 private:
  [[nodiscard]] std::uint64_t inputs_per_output() const {
    return input_->whole().count / whole().count;
  }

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
          .kind = Op::Kind::reduction,
          .input = Op::InputUse::required,
          .holds_whole_tensor = true,
          .has_simd_kernel = true,
          .parameters = {{"axes", Parameter::Kind::axes, Parameter::optional, {"axis", "dim"}},
                         {"keepdim", Parameter::Kind::flag, "false", {"keepdims", "keep_dim"}}},
          .torch_dtypes = common_dtypes(),
          .paddle_dtypes = common_dtypes(),
          .plan = plan_max};
}

}  // namespace samebits
