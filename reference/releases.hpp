// The rule sets. Each of PyTorch's releases is the one before it, with what changed.
#pragma once

#include <array>
#include <cstddef>
#include <string_view>

#include "reference/rules.hpp"

namespace samebits::reference {

inline constexpr auto torch_releases = [] {
  constexpr auto names = std::to_array<std::string_view>(
      {"torch-1.9",  "torch-1.10", "torch-1.11", "torch-1.12", "torch-1.13", "torch-2.0",
       "torch-2.1",  "torch-2.2",  "torch-2.3",  "torch-2.4",  "torch-2.5",  "torch-2.6",
       "torch-2.7",  "torch-2.8",  "torch-2.9",  "torch-2.10", "torch-2.11", "torch-2.12",
       "torch-2.13", "torch-2.14", "torch-2.15", "torch-2.16"});
  Rules rules{
      .framework = Framework::torch,
      .increment = Increment::as_if_four_lanes,
      .splits_past_2gib = true,
      .offsets_are_multiples_of_4 = true,
      .fills_strided_tensors = true,
      .state_is_padded = true,
      .uniform_wrap = UniformWrap::unit_becomes_zero,
      .checks_arguments = true,
      .random_is_wide_from_2_to_32 = true,
      .dropout_multiplies_by_mask = true,
      .dropout_width_needs_alignment = true,
      .ranges_check_direction = true,
      .ranges_check_in_working_type = true,
      .integer_arange_size_needs_i64 = true,
      .i64_arange_truncates_arguments = true,
  };
  std::array<Rules, names.size()> releases{};
  for (std::size_t i = 0; i < names.size(); ++i) {
    rules.name = names[i];
    if (rules.name == "torch-1.10") rules.cauchy_clamps_unit_draw = true;
    if (rules.name == "torch-2.0") rules.f64_geometric_uses_log1p = true;
    if (rules.name == "torch-2.1") rules.state_is_padded = false;
    if (rules.name == "torch-2.1") rules.uniform_wrap = UniformWrap::result_is_high;
    if (rules.name == "torch-2.1") rules.one_sample_ignores_replacement = true;
    if (rules.name == "torch-2.5") rules.increment = Increment::words_read;
    if (rules.name == "torch-2.7") rules.random_is_wide_from_2_to_32 = false;
    if (rules.name == "torch-2.7") rules.dropout_loads_16_bytes = true;
    if (rules.name == "torch-2.8") rules.ranges_check_in_working_type = false;
    if (rules.name == "torch-2.14") rules.i64_arange_truncates_arguments = false;
    if (rules.name == "torch-2.15") rules.ranges_need_finite_step = true;
    if (rules.name == "torch-2.15") rules.linspace_is_fused_in_16_bits = true;
    if (rules.name == "torch-2.16") rules.exponential_mirrors_draw = true;
    if (rules.name == "torch-2.16") rules.f64_rounds_once_to_16_bits = true;
    releases[i] = rules;
  }
  return releases;
}();

/// What `torch` means, and what applies when no rules are named. It never moves, so that stored
/// goldens and scripts keep their bits.
inline constexpr const Rules& default_torch = torch_releases[19];
static_assert(default_torch.name == "torch-2.14");

/// What `torch-latest` means.
inline constexpr const Rules& latest_torch = torch_releases.back();

inline constexpr Rules paddle{
    .name = "paddle",
    .framework = Framework::paddle,
    .increment = Increment::as_if_four_lanes,
    .uniform_wrap = UniformWrap::unit_is_one,
    .real_arguments_are_f32 = true,
    .random_needs_high = true,
    .random_draws_pass_through_working_type = true,
    .randint_is_32_bit = true,
    .f64_exponential_takes_log_in_f32 = true,
    .bernoulli_thresholds_uniform = true,
    .randperm_keys_are_32_bit = true,
    .multinomial_needs_enough_categories = true,
    .integer_arange_size_passes_through_f64 = true,
    .i32_ranges_take_i32_arguments = true,
};

/// Paddle with FLAGS_deterministic_rng; the cap is FLAGS_deterministic_rng_grid.
inline constexpr Rules paddle_deterministic = [] {
  Rules rules = paddle;
  rules.name = "paddle-deterministic";
  rules.increment = Increment::values_drawn;
  rules.fixed_cap = 1024;
  return rules;
}();

inline constexpr auto all_rules = [] {
  std::array<const Rules*, torch_releases.size() + 2> all{};
  for (std::size_t i = 0; i < torch_releases.size(); ++i) all[i] = &torch_releases[i];
  all[torch_releases.size()] = &paddle;
  all.back() = &paddle_deterministic;
  return all;
}();

}  // namespace samebits::reference
