#include "reference/exponential.hpp"

#include <algorithm>
#include <cmath>

#include "harness/compute/ops/behaviours.hpp"
#include "harness/compute/ops/elementwise.hpp"
#include "harness/compute/ops/registry.hpp"
#include "harness/compute/ops/sampler_plan.hpp"

namespace samebits {
namespace {

std::unique_ptr<Plan> plan_exponential(const Call& call, const Setting& setting) {
  return visit_floating(call.dtype, [&]<class T>() {
    const auto sampler = reference::exponential<T>(call.arguments.real("rate"), *setting.rules);
    return sampler_plan(
        call, setting, sampler,
        kernel_for("exponential", call.dtype, sampler.mirrors_draw ? "mirrored" : ""),
        kernels::ExponentialArguments{.scale = sampler.scale,
                                      .log_in_f32 = sampler.takes_log_in_f32},
        simd::Exponential{sampler.scale, sampler.takes_log_in_f32, sampler.mirrors_draw});
  });
}

/// A logarithm that is taken in f64 gets the limit in that precision.
double exponential_sfu_bound(const Call& call, const Rules& rules, double wanted) {
  const double limit =
      3e-7 * std::max(std::fabs(1 / call.arguments.real("rate")), std::fabs(wanted));
  return call.dtype == DType::f64 && !rules.f64_exponential_takes_log_in_f32 ? limit * 0x1p-29
                                                                             : limit;
}

}  // namespace

Op exponential_op() {
  return {.name = "exponential",
          .aliases = {"exponential_"},
          .summary = "exponentially distributed reals",
          .revision = 1,
          .draws = true,
          .uses_special_functions = true,
          .has_simd_kernel = true,
          .sfu_bound = exponential_sfu_bound,
          .parameters = {{"rate", Parameter::Kind::real, "1", {"lambd", "lambda", "lam"}}},
          .torch_dtypes = floating_dtypes(),
          .paddle_dtypes = floating_dtypes(),
          .behaviours = {&behaviour::increment, &behaviour::past_2_gib, &behaviour::real_parameters,
                         &behaviour::exponential_draw, &behaviour::f64_exponential},
          .plan = plan_exponential};
}

}  // namespace samebits
