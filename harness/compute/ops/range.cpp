#include "reference/range.hpp"

#include <type_traits>

#include "harness/compute/ops/behaviours.hpp"
#include "harness/compute/ops/elementwise.hpp"
#include "harness/compute/ops/registry.hpp"
#include "harness/compute/ops/simd_draws.hpp"

namespace samebits {
namespace {

template <class T>
class RangePlan final : public Plan {
 public:
  RangePlan(DType dtype, std::int64_t cap, reference::Range<T> range)
      : Plan(dtype, {range.size}), cap_(cap), range_(range) {}

  void compute_reference(State /*start*/, Window window, std::span<std::byte> out) const override {
    compute_each(window, out, [&](std::uint64_t index) { return range_[index]; });
  }

  void launch(Device& device, State /*start*/, Window window, Address out) const override {
    device.launch(kernel_for("range", dtype()), grid_for(window.count, cap_),
                  kernels::RangeArguments<Number>{.out = out,
                                                  .first = window.first,
                                                  .count = window.count,
                                                  .start = range_.start,
                                                  .step = range_.step});
  }

  [[nodiscard]] bool has_simd_kernel() const override { return true; }

  void compute_simd(const simd::Kernels& kernels, State /*start*/, Window window,
                    std::span<std::byte> out) const override {
    constexpr std::uint64_t batch = 1 << 18;
    parallel_for(ceil_div(window.count, batch), [&](std::uint64_t task, unsigned) {
      const std::uint64_t done = task * batch;
      kernels.fill(simd::Range<Number>{range_.start, range_.step}, simd_type(dtype()),
                   window.first + done, std::min(batch, window.count - done),
                   &out[done * sizeof(T)]);
    });
  }

 private:
  using Number = std::conditional_t<std::is_integral_v<T>, std::int64_t, double>;

  std::int64_t cap_;
  reference::Range<T> range_;
};

template <bool Closed>
std::unique_ptr<Plan> plan_range(const Call& call, const Setting& setting) {
  const reference::RangeArguments arguments{.start = call.arguments.number("start"),
                                            .end = call.arguments.number("end"),
                                            .step = call.arguments.number("step")};
  return visit_common(call.dtype, [&]<class T>() -> std::unique_ptr<Plan> {
    const auto range = Closed ? reference::closed_range<T>(arguments, *setting.rules)
                              : reference::arange<T>(arguments, *setting.rules);
    return std::make_unique<RangePlan<T>>(call.dtype, setting.cap, range);
  });
}

std::vector<Parameter> range_parameters() {
  return {{"start", Parameter::Kind::number, "0", {}},
          {"end", Parameter::Kind::number, Parameter::required, {"stop"}},
          {"step", Parameter::Kind::number, "1", {}}};
}

}  // namespace

Op arange_op() {
  return {.name = "arange",
          .summary = "start, start + step, ... short of end",
          .revision = 1,
          .takes_shape = false,
          .has_simd_kernel = true,
          .parameters = range_parameters(),
          .torch_dtypes = common_dtypes(),
          .paddle_dtypes = common_dtypes(),
          .behaviours = {&behaviour::reversed_arange, &behaviour::range_checks,
                         &behaviour::infinite_step, &behaviour::i64_arange_of_reals},
          .plan = plan_range<false>};
}

Op range_op() {
  return {.name = "range",
          .summary = "start, start + step, ... up to and including end",
          .revision = 1,
          .takes_shape = false,
          .has_simd_kernel = true,
          .parameters = range_parameters(),
          .torch_dtypes = {DType::f16, DType::f32, DType::f64, DType::i32, DType::i64},
          .paddle_dtypes = common_dtypes(),
          .behaviours = {&behaviour::range_checks},
          .plan = plan_range<true>};
}

}  // namespace samebits
