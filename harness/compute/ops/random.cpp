#include "reference/random.hpp"

#include "harness/compute/ops/behaviours.hpp"
#include "harness/compute/ops/elementwise.hpp"
#include "harness/compute/ops/registry.hpp"
#include "harness/compute/ops/sampler_plan.hpp"
#include "harness/core/format.hpp"

namespace samebits {
namespace {

template <class T>
std::vector<Hazard> random_hazards(const Call& call, const reference::Random<T>& sampler) {
  std::vector<Hazard> hazards;
  if constexpr (reference::Floating<T>) {
    const auto stored = [](std::uint64_t value) -> long double {
      return reference::widen(reference::convert<T>(static_cast<std::int64_t>(value)));
    };
    const auto first = static_cast<std::uint64_t>(sampler.low);
    const std::int64_t low = call.arguments.find<std::int64_t>("low").value_or(0);
    const std::optional<std::int64_t> high = call.arguments.find<std::int64_t>("high");
    if (sampler.span != 0 && stored(first) < low) {
      hazards.push_back({Hazard::leaves_bounds,
                         formatted("rounding can give {:.0f}, which is below low", stored(first))});
    } else if (high && stored(first + sampler.span - 1) >= *high) {
      hazards.push_back(
          {Hazard::leaves_bounds, formatted("rounding can give {:.0f}, which is not below high",
                                            stored(first + sampler.span - 1))});
    }
    const int lost = (sampler.wide ? 64 : 32) - reference::significand_bits<reference::Working<T>>;
    if (sampler.through_working_type && lost > 0) {
      hazards.push_back({Hazard::loses_low_bits,
                         formatted("a draw is rounded before the modulus, which clears up to {} of "
                                   "its low bits: an even span gives mostly even steps from low",
                                   lost)});
    }
  }
  return hazards;
}

template <class T>
std::unique_ptr<Plan> plan_for(const Call& call, const Setting& setting,
                               reference::Random<T> sampler) {
  const bool needs_modulus = sampler.wide || sampler.span < std::uint64_t{1} << 32;
  const std::uint64_t span = needs_modulus ? sampler.span : 0;
  return sampler_plan(
      call, setting, sampler,
      kernel_for("random", call.dtype, sampler.wide ? "random_wide" : "random_word"),
      kernels::RandomArguments{
          .low = sampler.low, .span = span, .through_working_type = sampler.through_working_type},
      simd::Random{sampler.low, span, sampler.wide, sampler.through_working_type},
      random_hazards(call, sampler));
}

std::unique_ptr<Plan> plan_random(const Call& call, const Setting& setting) {
  const auto low = call.arguments.find<std::int64_t>("low");
  const auto high = call.arguments.find<std::int64_t>("high");
  return visit_any(call.dtype, [&]<class T>() {
    return plan_for(call, setting, reference::random<T>(low, high, *setting.rules));
  });
}

std::unique_ptr<Plan> plan_randint(const Call& call, const Setting& setting) {
  const std::int64_t low = call.arguments.integer("low");
  const std::int64_t high = call.arguments.integer("high");
  return visit_any(call.dtype, [&]<class T>() {
    return plan_for(call, setting, reference::randint<T>(low, high, *setting.rules));
  });
}

}  // namespace

Op random_op() {
  return {.name = "random",
          .aliases = {"random_"},
          .summary = "whole numbers, as Tensor.random_ draws them",
          .revision = 1,
          .draws = true,
          .has_simd_kernel = true,
          .parameters = {{"low", Parameter::Kind::integer, Parameter::optional, {"from"}},
                         {"high", Parameter::Kind::integer, Parameter::optional, {"to"}}},
          .torch_dtypes = {all_dtypes.begin(), all_dtypes.end()},
          .paddle_dtypes = common_dtypes(),
          .behaviours = {&behaviour::increment, &behaviour::past_2_gib, &behaviour::random_draws,
                         &behaviour::two_word_span},
          .plan = plan_random};
}

Op randint_op() {
  return {.name = "randint",
          .summary = "whole numbers from low up to high, which is excluded",
          .revision = 1,
          .draws = true,
          .has_simd_kernel = true,
          .usual_dtype = DType::i64,
          .parameters = {{"low", Parameter::Kind::integer, "0", {"from"}},
                         {"high", Parameter::Kind::integer, Parameter::required, {"to"}}},
          .torch_dtypes = {all_dtypes.begin(), all_dtypes.end()},
          .paddle_dtypes = {DType::i32, DType::i64},
          .behaviours = {&behaviour::increment, &behaviour::past_2_gib, &behaviour::randint_bounds,
                         &behaviour::two_word_span},
          .plan = plan_randint};
}

}  // namespace samebits
