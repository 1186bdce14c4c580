#include "reference/uniform.hpp"

#include "harness/compute/ops/behaviours.hpp"
#include "harness/compute/ops/elementwise.hpp"
#include "harness/compute/ops/registry.hpp"
#include "harness/compute/ops/sampler_plan.hpp"
#include "harness/core/format.hpp"

namespace samebits {
namespace {

/// A result rises with its draw, so the largest draws tell.
template <class T>
std::vector<Hazard> uniform_hazards(const reference::Uniform<T>& sampler) {
  const double high = reference::widen(reference::narrow<T>(sampler.high));
  const std::uint32_t below_one = sampler.lanes() == 4 ? 0xFFFFFF7F : 0x1FFFFE;
  for (const reference::Words words :
       {reference::Words{below_one, ~0U},
        reference::Words{sampler.lanes() == 4 ? ~0U : 0x1FFFFF, ~0U}}) {
    const double result = reference::widen(sampler(words, 0));
    if (sampler.width > 0 && result >= high)
      return {{Hazard::leaves_bounds,
               formatted("rounding can give {}, which is not below high", result)}};
  }
  return {};
}

std::unique_ptr<Plan> plan_uniform(const Call& call, const Setting& setting) {
  using enum reference::UniformWrap;
  return visit_floating(call.dtype, [&]<class T>() {
    const auto sampler = reference::uniform<T>(call.arguments.real("low"),
                                               call.arguments.real("high"), *setting.rules);
    const bool wraps_unit_draw = sampler.wrap != result_is_high;
    // Adding a zero product to a low of -0 gives +0.
    const auto wrapped =
        sampler.wrap == unit_becomes_zero ? sampler.low + (0 * sampler.width) : sampler.low;
    return sampler_plan(
        call, setting, sampler, kernel_for("uniform", call.dtype),
        kernels::UniformArguments{.low = sampler.low,
                                  .high = sampler.high,
                                  .width = sampler.width,
                                  .wrap_unit_draw = wraps_unit_draw,
                                  .wrapped = wrapped},
        simd::Uniform{sampler.low, sampler.high, sampler.width, wraps_unit_draw, wrapped},
        uniform_hazards(sampler));
  });
}

}  // namespace

Op uniform_op() {
  return {.name = "uniform",
          .aliases = {"rand", "uniform_"},
          .summary = "reals from low up to high",
          .revision = 1,
          .draws = true,
          .has_simd_kernel = true,
          .parameters = {{"low", Parameter::Kind::real, "0", {"from", "min"}},
                         {"high", Parameter::Kind::real, "1", {"to", "max"}}},
          .torch_dtypes = floating_dtypes(),
          .paddle_dtypes = floating_dtypes(),
          .behaviours = {&behaviour::increment, &behaviour::past_2_gib, &behaviour::uniform_wraps,
                         &behaviour::real_parameters},
          .plan = plan_uniform};
}

}  // namespace samebits
