#include "reference/poisson.hpp"

#include "harness/compute/ops/draw_launches.hpp"
#include "harness/compute/ops/elementwise.hpp"
#include "harness/compute/ops/registry.hpp"

namespace samebits {
namespace {

class PoissonPlan final : public Plan {
 public:
  PoissonPlan(const Call& call, std::int64_t cap, reference::Poisson poisson)
      : Plan(call.dtype, call.shape), cap_(cap), poisson_(poisson) {}

  [[nodiscard]] std::uint64_t reference_increment() const override {
    return whole().count == 0 ? 0 : reference::Poisson::increment;
  }

  void compute_reference(State start, Window window, std::span<std::byte> out) const override {
    visit_floating(dtype(), [&]<class T>() {
      compute_each(window, out, [&](std::uint64_t index) {
        return reference::convert<T>(poisson_.count(start.seed, start.offset, index));
      });
    });
  }

  [[nodiscard]] std::uint64_t kernel_increment() const override {
    return whole().count == 0 ? 0 : 20;
  }

  void launch(Device& device, State start, Window window, Address out) const override {
    launch_by_element(device, {window, start, out, {}}, whole(), 0,
                      [&](const kernels::DrawArguments& draw) {
                        device.launch(kernel_for("poisson", dtype()), grid_for(window.count, cap_),
                                      kernels::PoissonArguments{draw, poisson_.rate});
                      });
  }

  [[nodiscard]] Trace trace(State start) const override {
    return {{whole().count, [poisson = poisson_, start](std::uint64_t thread) {
               const std::uint64_t words =
                   std::uint64_t{poisson.count(start.seed, start.offset, thread)} + 1;
               return reference::ThreadUses{{{.first_word = 0, .words = words, .element = thread}},
                                            thread + 1};
             }}};
  }

 private:
  std::int64_t cap_;
  reference::Poisson poisson_;
};

std::unique_ptr<Plan> plan_poisson(const Call& call, const Setting& setting) {
  const auto poisson = visit_floating(
      call.dtype, [&]<class T>() { return reference::poisson<T>(call.arguments.real("rate")); });
  return std::make_unique<PoissonPlan>(call, setting.cap, poisson);
}

}  // namespace

Op poisson_op() {
  return {.name = "poisson",
          .summary = "counts from a Poisson distribution, with a rate below 64",
          .revision = 1,
          .draws = true,
          .uses_special_functions = true,
          .parameters = {{"rate", Parameter::Kind::real, Parameter::required, {"lambda", "lam"}}},
          .paddle_dtypes = floating_dtypes(),
          .plan = plan_poisson};
}

}  // namespace samebits
