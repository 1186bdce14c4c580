#include "reference/geometric.hpp"

#include "harness/compute/ops/behaviours.hpp"
#include "harness/compute/ops/elementwise.hpp"
#include "harness/compute/ops/registry.hpp"
#include "harness/compute/ops/sampler_plan.hpp"

namespace samebits {
namespace {

std::unique_ptr<Plan> plan_geometric(const Call& call, const Setting& setting) {
  const double p = call.arguments.real("p");
  return visit_arithmetic(call.dtype, [&]<class T>() {
    return sampler_plan(
        call, setting, reference::geometric<T>(p, *setting.rules),
        kernel_for("geometric", call.dtype),
        kernels::GeometricArguments{.p = p, .use_log1p = setting.rules->f64_geometric_uses_log1p},
        /*simd_kernel=*/std::nullopt,
        {{Hazard::leaves_bounds, "a unit draw of exactly 1 gives 0 trials"}});
  });
}

}  // namespace

Op geometric_op() {
  return {.name = "geometric",
          .aliases = {"geometric_"},
          .summary = "numbers of trials up to the first success",
          .revision = 1,
          .draws = true,
          .uses_special_functions = true,
          .parameters = {{"p", Parameter::Kind::real, Parameter::required, {}}},
          .torch_dtypes = arithmetic_dtypes(),
          .behaviours = {&behaviour::increment, &behaviour::past_2_gib, &behaviour::f64_geometric},
          .plan = plan_geometric};
}

}  // namespace samebits
