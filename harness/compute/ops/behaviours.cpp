#include "harness/compute/ops/behaviours.hpp"

#include <algorithm>
#include <array>

namespace samebits {
namespace {

using Text = std::string_view;

Text increment_text(const Rules& rules) {
  constexpr std::array formulas{"4 ceil(n/LT)", "4 ceil(n/4T)", "L ceil(n/LT)"};
  return formulas.at(static_cast<std::size_t>(rules.increment));
}

Text wrap_text(const Rules& rules) {
  constexpr std::array draws{"a result of high", "a draw of 1", "a draw of 1, rounded bounds"};
  return draws.at(static_cast<std::size_t>(rules.uniform_wrap));
}

Text dropout_width_text(const Rules& rules) {
  if (!rules.dropout_width_needs_alignment) return "4";
  return rules.dropout_loads_16_bytes ? "up to 16 bytes" : "up to 4";
}

Text state_text(const Rules& rules) {
  if (rules.framework == Framework::paddle) return "paddle";
  return rules.state_is_padded ? "torch-816" : "torch-16";
}

Text either(bool condition, Text yes, Text no) { return condition ? yes : no; }

}  // namespace

std::span<const Behaviour> all_behaviours() {
  using R = const Rules&;
  static const std::vector<Text> on_the_grid{"uniform",     "normal",    "random",     "randint",
                                             "exponential", "bernoulli", "geometric",  "cauchy",
                                             "log_normal",  "randperm",  "multinomial"};
  static const std::vector<Behaviour> behaviours{
      {"increment", on_the_grid, increment_text},
      {"offsets",
       {"randperm"},
       [](R r) { return either(r.offsets_are_multiples_of_4, "multiples of 4", "any"); }},
      {"past_2_gib", on_the_grid,
       [](R r) { return either(r.splits_past_2gib, "split", "one launch"); }},
      {"uniform_wraps", {"uniform"}, wrap_text},
      {"real_parameters",
       {"uniform", "normal", "exponential", "dropout"},
       [](R r) { return either(r.real_arguments_are_f32, "f32", "f64"); }},
      {"random_draws",
       {"random"},
       [](R r) {
         return either(r.random_draws_pass_through_working_type, "rounded first", "exact");
       }},
      {"randint_bounds",
       {"randint"},
       [](R r) { return either(r.randint_is_32_bit, "32-bit", "64-bit"); }},
      {"two_word_span",
       {"random", "randint", "randperm"},
       [](R r) { return either(r.random_is_wide_from_2_to_32, "from 2^32", "from 2^28"); }},
      {"f64_exponential",
       {"exponential", "multinomial"},
       [](R r) { return either(r.f64_exponential_takes_log_in_f32, "f32 log", "f64 log"); }},
      {"f64_geometric",
       {"geometric"},
       [](R r) { return either(r.f64_geometric_uses_log1p, "log1p(-p)", "log(1-p)"); }},
      {"cauchy_draw",
       {"cauchy"},
       [](R r) { return either(r.cauchy_clamps_unit_draw, "clamped", "as drawn"); }},
      {"dropout_width", {"dropout"}, dropout_width_text},
      {"dropped_value",
       {"dropout"},
       [](R r) { return either(r.dropout_multiplies_by_mask, "x times 0", "+0"); }},
      {"randperm_ties",
       {"randperm"},
       [](R r) { return either(r.randperm_keys_are_32_bit, "on 32 bits", "on sorted bits"); }},
      {"replacement",
       {"multinomial"},
       [](R r) {
         return either(r.one_sample_ignores_replacement, "for one sample", "not modelled");
       }},
      {"reversed_arange",
       {"arange"},
       [](R r) { return either(r.ranges_check_direction, "refused", "empty"); }},
      {"range_checks",
       {"arange", "range"},
       [](R r) { return either(r.ranges_check_in_working_type, "in the working type", "in f64"); }},
      {"i64_arange_of_reals",
       {"arange"},
       [](R r) {
         return either(r.i64_arange_truncates_arguments, "sized truncated", "sized in f64");
       }},
      {"state_format", {}, state_text},
  };
  return behaviours;
}

bool behaves_alike(const Op& op, const Rules& a, const Rules& b) {
  return a.framework == b.framework && a.fixed_cap == b.fixed_cap &&
         std::ranges::all_of(all_behaviours(), [&](const Behaviour& behaviour) {
           return std::ranges::count(behaviour.ops, op.name) == 0 ||
                  behaviour.under(a) == behaviour.under(b);
         });
}

}  // namespace samebits
