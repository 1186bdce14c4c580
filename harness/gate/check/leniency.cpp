#include "harness/gate/check/leniency.hpp"

#include <array>
#include <cmath>
#include <cstring>

#include "harness/gate/compare/mismatch.hpp"

namespace samebits {
namespace {

bool is_within_sfu_bound(const Case& test, std::uint64_t got, std::uint64_t wanted) {
  const DType dtype = test.call.dtype;
  if (ulp_distance(got, wanted, dtype).value_or(2) <= 1) return true;
  const double value = real_value(wanted, dtype);
  const double last_place = std::fabs(real_value(wanted ^ 1, dtype) - value);
  return std::fabs(real_value(got, dtype) - value) <=
         test.call.op->sfu_bound(test.call, *test.setting.rules, value) + last_place;
}

}  // namespace

std::string_view name_of(Leniency leniency) {
  constexpr std::array names{"any-nan", "either-zero", "sfu-bound", "unfused"};
  return names.at(static_cast<std::size_t>(leniency));
}

std::string_view meaning_of(Leniency leniency) {
  constexpr std::array meanings{
      "a NaN has another sign or payload", "max gave the other zero",
      "within the absolute bound for hardware without NVIDIA's special functions",
      "ptxas may fuse or fold otherwise than the emulator did: see `samebits lint`"};
  return meanings.at(static_cast<std::size_t>(leniency));
}

Leniencies leniencies_for(const Op& op, bool has_nvidia_special_functions) {
  Leniencies granted{Leniency::any_nan};
  if (op.may_give_either_zero) granted.insert(Leniency::either_zero);
  if (!has_nvidia_special_functions && op.sfu_bound != nullptr) granted.insert(Leniency::sfu_bound);
  return granted;
}

Leniencies forgive(Outcome& got, const Outcome& wanted, const Case& test,
                   const Leniencies& granted) {
  const DType dtype = wanted.dtype;
  Leniencies needed;
  if (!is_floating(dtype) || got.bytes == wanted.bytes) return needed;

  for (std::uint64_t i = 0; i < wanted.window.count; ++i) {
    const std::uint64_t got_bits = bits_at(got.bytes, dtype, i);
    const std::uint64_t wanted_bits = bits_at(wanted.bytes, dtype, i);
    if (got_bits == wanted_bits) continue;
    const double a = real_value(got_bits, dtype);
    const double b = real_value(wanted_bits, dtype);
    if (std::isnan(a) && std::isnan(b) && granted.contains(Leniency::any_nan)) {
      needed.insert(Leniency::any_nan);
    } else if (a == b && granted.contains(Leniency::either_zero)) {
      needed.insert(Leniency::either_zero);
    } else if (granted.contains(Leniency::sfu_bound) &&
               is_within_sfu_bound(test, got_bits, wanted_bits)) {
      needed.insert(Leniency::sfu_bound);
    } else {
      continue;
    }
    std::memcpy(&got.bytes[i * size_of(dtype)], &wanted_bits, size_of(dtype));
  }
  return needed;
}

}  // namespace samebits
