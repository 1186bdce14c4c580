#include "reference/range.hpp"

#include <string>

#include "reference/refusal.hpp"

namespace samebits::reference {
namespace {

// Where a framework's 32- or 64-bit size arithmetic would overflow, this gives the exact size.
__extension__ using Wide = __int128;

constexpr const char* too_many = "the size overflows: there would be 2^63 elements or more";
constexpr const char* wrong_direction = "step points away from end";
constexpr const char* zero_once_converted = "step must not be zero once converted for the dtype";

template <class Target>
Target as(const Number& number) {
  return std::visit([](auto value) { return static_cast<Target>(value); }, number);
}

bool all_integers(const RangeArguments& arguments) {
  return std::holds_alternative<std::int64_t>(arguments.start) &&
         std::holds_alternative<std::int64_t>(arguments.end) &&
         std::holds_alternative<std::int64_t>(arguments.step);
}

/// An argument in the type that the kernel computes in. Integer dtypes drop a fraction.
template <class T>
RangeWorking<T> working(const std::string& name, const Number& number, const Rules& rules) {
  const auto real = as<double>(number);
  if constexpr (Floating<T>) {
    if (std::isfinite(as<Working<T>>(number))) return as<Working<T>>(number);
    throw Refusal(name + " must be finite" + (std::isfinite(real) ? " in f32" : ""));
  } else {
    const bool fits = real >= -0x1p63 && real < 0x1p63;
    if (std::holds_alternative<double>(number) && !fits) {
      throw Refusal(name + " does not fit in i64");
    }
    const auto whole = as<std::int64_t>(number);
    if (rules.i32_ranges_take_i32_arguments && static_cast<T>(whole) != whole) {
      throw Refusal(name + " does not fit in i32");
    }
    return whole;
  }
}

bool points_away(auto start, auto end, auto step) { return step > 0 ? end < start : end > start; }

void check(const RangeArguments& arguments, const Rules& rules) {
  const auto start = as<double>(arguments.start);
  const auto end = as<double>(arguments.end);
  const auto step = as<double>(arguments.step);
  require(!std::isnan(step), "step must not be NaN");
  require(std::isfinite(step) || !rules.ranges_need_finite_step, "step must be finite");
  require(step != 0, "step must not be zero");
  require(std::isfinite(start), "start must be finite");
  require(std::isfinite(end), "end must be finite");
  require(!rules.ranges_check_direction || !points_away(start, end, step), wrong_direction);
}

/// Up to 2.7, PyTorch checks the arguments after it has converted them.
template <class T>
void check_for(const RangeArguments& arguments, Rules rules) {
  const bool in_working_type = rules.ranges_check_in_working_type;
  if (in_working_type) rules.ranges_check_direction = false;
  check(arguments, rules);
  if (!in_working_type) return;
  const auto step = working<T>("step", arguments.step, rules);
  require(step != 0, zero_once_converted);
  require(!points_away(working<T>("start", arguments.start, rules),
                       working<T>("end", arguments.end, rules), step),
          wrong_direction);
}

template <class Count>
std::uint64_t checked_size(Count count) {
  require(count >= 0, wrong_direction);
  require(count < static_cast<Count>(0x1p63), too_many);
  return static_cast<std::uint64_t>(count);
}

std::uint64_t integer_arange_size(const RangeArguments& arguments, const Rules& rules) {
  const auto distance = as<Wide>(arguments.end) - as<Wide>(arguments.start);
  const auto step = as<Wide>(arguments.step);
  if (points_away(0, distance, step)) {
    require(!rules.ranges_check_direction, wrong_direction);
    return 0;
  }
  const Wide count = (distance + step - (step > 0 ? 1 : -1)) / step;
  return rules.integer_arange_size_passes_through_f64 ? checked_size(static_cast<double>(count))
                                                      : checked_size(count);
}

std::uint64_t real_arange_size(const RangeArguments& arguments) {
  const auto start = as<double>(arguments.start);
  const auto end = as<double>(arguments.end);
  const auto step = as<double>(arguments.step);
  if (points_away(start, end, step)) return 0;
  require(std::isfinite(end - start), too_many);
  return checked_size(std::ceil((end - start) / step));
}

}  // namespace

template <class T>
Range<T> arange(const RangeArguments& typed, const Rules& rules) {
  check_for<T>(typed, rules);
  RangeArguments arguments = typed;
  if (std::same_as<T, std::int64_t> && rules.i64_arange_truncates_arguments) {
    arguments = {working<T>("start", typed.start, rules), working<T>("end", typed.end, rules),
                 working<T>("step", typed.step, rules)};
    require(as<double>(arguments.step) != 0, zero_once_converted);
  }
  const bool in_integers = all_integers(arguments) &&
                           (std::same_as<T, std::int64_t> || !rules.integer_arange_size_needs_i64);
  const std::uint64_t size =
      in_integers ? integer_arange_size(arguments, rules) : real_arange_size(arguments);
  if (size == 0) return {};
  return {.start = working<T>("start", arguments.start, rules),
          .step = working<T>("step", arguments.step, rules),
          .size = size};
}

template <class T>
Range<T> closed_range(const RangeArguments& arguments, const Rules& rules) {
  check_for<T>(arguments, rules);
  const auto start = working<T>("start", arguments.start, rules);
  const auto end = working<T>("end", arguments.end, rules);
  const auto step = working<T>("step", arguments.step, rules);
  require(step != 0, zero_once_converted);
  if constexpr (Floating<T>) {
    return {start, step, checked_size(std::trunc(((end - start) / step) + 1))};
  } else {
    return {start, step, checked_size(((Wide{end} - start) / step) + 1)};
  }
}

template Range<Half> arange(const RangeArguments&, const Rules&);
template Range<BFloat16> arange(const RangeArguments&, const Rules&);
template Range<float> arange(const RangeArguments&, const Rules&);
template Range<double> arange(const RangeArguments&, const Rules&);
template Range<std::int32_t> arange(const RangeArguments&, const Rules&);
template Range<std::int64_t> arange(const RangeArguments&, const Rules&);

template Range<Half> closed_range(const RangeArguments&, const Rules&);
template Range<BFloat16> closed_range(const RangeArguments&, const Rules&);
template Range<float> closed_range(const RangeArguments&, const Rules&);
template Range<double> closed_range(const RangeArguments&, const Rules&);
template Range<std::int32_t> closed_range(const RangeArguments&, const Rules&);
template Range<std::int64_t> closed_range(const RangeArguments&, const Rules&);

}  // namespace samebits::reference
