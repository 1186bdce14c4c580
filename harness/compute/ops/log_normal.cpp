#include "reference/log_normal.hpp"

#include "harness/compute/ops/behaviours.hpp"
#include "harness/compute/ops/elementwise.hpp"
#include "harness/compute/ops/registry.hpp"
#include "harness/compute/ops/sampler_plan.hpp"

namespace samebits {
namespace {

std::unique_ptr<Plan> plan_log_normal(const Call& call, const Setting& setting) {
  return visit_floating(call.dtype, [&]<class T>() {
    const auto sampler = reference::log_normal<T>(call.arguments.real("mean"),
                                                  call.arguments.real("std"), *setting.rules);
    return sampler_plan(call, setting, sampler, kernel_for("log_normal", call.dtype),
                        kernels::NormalArguments{.mean = sampler.logarithm.mean,
                                                 .deviation = sampler.logarithm.deviation});
  });
}

}  // namespace

Op log_normal_op() {
  return {.name = "log_normal",
          .aliases = {"log_normal_", "lognormal", "log-normal"},
          .summary = "reals whose logarithm is normal, with this mean and std",
          .revision = 1,
          .draws = true,
          .uses_special_functions = true,
          .parameters = {{"mean", Parameter::Kind::real, "1", {}},
                         {"std", Parameter::Kind::real, "2", {}}},
          .torch_dtypes = floating_dtypes(),
          .behaviours = {&behaviour::increment, &behaviour::past_2_gib},
          .plan = plan_log_normal};
}

}  // namespace samebits
