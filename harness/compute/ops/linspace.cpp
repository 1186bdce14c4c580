#include "reference/linspace.hpp"

#include <algorithm>

#include "harness/compute/ops/behaviours.hpp"
#include "harness/compute/ops/elementwise.hpp"
#include "harness/compute/ops/registry.hpp"

namespace samebits {
namespace {

template <class T>
class LinspacePlan final : public Plan {
 public:
  LinspacePlan(DType dtype, std::int64_t cap, reference::Linspace<T> line)
      : Plan(dtype, {line.size}), cap_(cap), line_(line) {}

  void compute_reference(State /*start*/, Window window, std::span<std::byte> out) const override {
    compute_each(window, out, [&](std::uint64_t index) { return line_[index]; });
  }

  void launch(Device& device, State /*start*/, Window window, Address out) const override {
    if (line_.size == 1) {  // PyTorch fills it, and so an integer keeps all its digits
      device.upload(out, std::as_bytes(std::span(&line_.start, 1)));
      return;
    }
    const bool is_fused = reference::Floating<T> && sizeof(T) == 2 && !line_.rounds_each_operation;
    device.launch(kernel_for("linspace", dtype(), is_fused ? "fused" : ""),
                  grid_for(window.count, cap_),
                  kernels::LinspaceArguments{out, window.first, window.count, line_.size,
                                             line_.real(line_.start), line_.real(line_.end)});
  }

 private:
  std::int64_t cap_;
  reference::Linspace<T> line_;
};

std::unique_ptr<Plan> plan_linspace(const Call& call, const Setting& setting) {
  const auto plan = [&]<class T>() -> std::unique_ptr<Plan> {
    const auto line =
        reference::linspace<T>(call.arguments.number("start"), call.arguments.number("end"),
                               call.arguments.integer("steps"), *setting.rules);
    return std::make_unique<LinspacePlan<T>>(call.dtype, setting.cap, line);
  };
  return visit_arithmetic(call.dtype, plan);
}

}  // namespace

Op linspace_op() {
  return {.name = "linspace",
          .summary = "evenly spaced numbers from start to end, both included",
          .revision = 1,
          .takes_shape = false,
          .parameters = {{"start", Parameter::Kind::number, "0", {}},
                         {"end", Parameter::Kind::number, Parameter::required, {"stop"}},
                         {"steps", Parameter::Kind::integer, Parameter::required, {"num"}}},
          .torch_dtypes = arithmetic_dtypes(),
          .behaviours = {&behaviour::linspace_in_16_bits, &behaviour::f64_to_16_bits},
          .plan = plan_linspace};
}

}  // namespace samebits
