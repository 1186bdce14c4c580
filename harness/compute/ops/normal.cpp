#include "reference/normal.hpp"

#include <cmath>

#include "harness/compute/ops/behaviours.hpp"
#include "harness/compute/ops/elementwise.hpp"
#include "harness/compute/ops/registry.hpp"
#include "harness/compute/ops/sampler_plan.hpp"

namespace samebits {
namespace {

std::unique_ptr<Plan> plan_normal(const Call& call, const Setting& setting) {
  return visit_floating(call.dtype, [&]<class T>() {
    const auto sampler = reference::normal<T>(call.arguments.real("mean"),
                                              call.arguments.real("std"), *setting.rules);
    return sampler_plan(
        call, setting, sampler, kernel_for("normal", call.dtype),
        kernels::NormalArguments{.mean = sampler.mean, .deviation = sampler.deviation},
        simd::Normal{sampler.mean, sampler.deviation});
  });
}

/// f64 gets the limit in its own precision.
double normal_sfu_bound(const Call& call, const Rules& /*rules*/, double /*wanted*/) {
  return 7e-6 * (call.dtype == DType::f64 ? 0x1p-29 : 1) * std::fabs(call.arguments.real("std"));
}

}  // namespace

Op normal_op() {
  return {
      .name = "normal",
      .aliases = {"randn", "normal_", "gaussian"},
      .summary = "normally distributed reals",
      .revision = 1,
      .draws = true,
      .uses_special_functions = true,
      .has_simd_kernel = true,
      .sfu_bound = normal_sfu_bound,
      .parameters = {{"mean", Parameter::Kind::real, "0", {}},
                     {"std", Parameter::Kind::real, "1", {}}},
      .torch_dtypes = floating_dtypes(),
      .paddle_dtypes = floating_dtypes(),
      .behaviours = {&behaviour::increment, &behaviour::past_2_gib, &behaviour::real_parameters},
      .plan = plan_normal};
}

}  // namespace samebits
