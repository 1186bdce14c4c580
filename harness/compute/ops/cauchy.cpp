#include "reference/cauchy.hpp"

#include "harness/compute/ops/behaviours.hpp"
#include "harness/compute/ops/elementwise.hpp"
#include "harness/compute/ops/registry.hpp"
#include "harness/compute/ops/sampler_plan.hpp"

namespace samebits {
namespace {

std::unique_ptr<Plan> plan_cauchy(const Call& call, const Setting& setting) {
  return visit_floating(call.dtype, [&]<class T>() {
    const auto sampler = reference::cauchy<T>(call.arguments.real("median"),
                                              call.arguments.real("sigma"), *setting.rules);
    return sampler_plan(
        call, setting, sampler, kernel_for("cauchy", call.dtype),
        kernels::CauchyArguments{
            .median = sampler.median, .sigma = sampler.sigma, .margin = sampler.margin});
  });
}

}  // namespace

Op cauchy_op() {
  return {.name = "cauchy",
          .aliases = {"cauchy_"},
          .summary = "reals from a Cauchy distribution",
          .revision = 1,
          .draws = true,
          .uses_special_functions = true,
          .parameters = {{"median", Parameter::Kind::real, "0", {}},
                         {"sigma", Parameter::Kind::real, "1", {}}},
          .torch_dtypes = floating_dtypes(),
          .behaviours = {&behaviour::increment, &behaviour::past_2_gib, &behaviour::cauchy_draw},
          .plan = plan_cauchy};
}

}  // namespace samebits
