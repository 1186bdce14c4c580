#include "harness/gate/check/invariance.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "harness/core/error.hpp"
#include "harness/core/interrupt.hpp"
#include "harness/core/text.hpp"

namespace samebits {
namespace {

using Finding = std::optional<Failure>;

bool is_all_nan(const Outcome& outcome) {
  if (!is_floating(outcome.dtype)) return false;
  for (std::uint64_t i = 0; i < outcome.window.count; ++i) {
    if (!std::isnan(real_value(bits_at(outcome.bytes, outcome.dtype, i), outcome.dtype)))
      return false;
  }
  return true;
}

/// `which` names the rerun in the message of a fault.
Tensor rerun(const std::string& which, const std::function<Tensor()>& run) {
  throw_if_interrupted();
  try {
    return run();
  } catch (const KernelFault& fault) {
    throw KernelFault("{}: {}", which, fault.what());
  }
}

std::string cause_of(const Mismatch& mismatch, Schedule schedule, const FirstLaunch& launch) {
  const WrongElement& element = mismatch.first.at(0);
  const Bytes other_poison(size_of(mismatch.dtype), poison_of(schedule));
  if (is_poison(element.wanted, mismatch.dtype) &&
      element.got == bits_at(other_poison, mismatch.dtype, 0))
    return "it leaves output unwritten, or fills it from memory that it never wrote";
  const std::string lead = launch.is_on_a_gpu
                               ? "its bits change from run to run"
                               : "its bits change with the order of blocks and warps";
  if (const auto atomic = launch.float_atomic ? launch.float_atomic() : std::nullopt)
    return formatted("{} (there is a float atomic at {})", lead, *atomic);
  return lead + " (look for a missing barrier, or a read of unwritten memory)";
}

/// A GPU schedules as it likes, so on a GPU these reruns are plain repeats.
Finding with_the_order(const Outcome& first, const FirstLaunch& launch, const Reruns& reruns) {
  for (std::uint64_t number = 1; number <= reruns.shuffles + 1; ++number) {
    throw_if_interrupted();
    const auto schedule = static_cast<Schedule>(number);
    Outcome again = outcome_of(reruns.in_order(schedule));
    again.after = first.after;
    if (const auto mismatch = compare(again, first)) {
      return mismatch_failure(OddOneOut::kernel, cause_of(*mismatch, schedule, launch), "rerun",
                              "first", *mismatch);
    }
  }
  return std::nullopt;
}

Finding with_the_batch(const Outcome& first, const Reruns& reruns) {
  if (reruns.rows < 2) return std::nullopt;
  Outcome rows_alone = first;
  const std::size_t row_bytes = first.bytes.size() / reruns.rows;
  for (std::uint64_t row = 0; row < reruns.rows; ++row) {
    const Tensor alone =
        rerun(formatted("for row {} alone", row), [&] { return reruns.row_alone(row); });
    if (alone.bytes.size() != row_bytes)
      throw BadInput("a row alone gives {} bytes, not {}", alone.bytes.size(), row_bytes);
    std::ranges::copy(alone.bytes, &rows_alone.bytes[row * row_bytes]);
  }
  const auto mismatch = compare(rows_alone, first);
  if (!mismatch) return std::nullopt;
  const std::uint64_t row = mismatch->first.at(0).index / (first.window.count / reruns.rows);
  return mismatch_failure(
      OddOneOut::kernel,
      formatted("row {} has other bits alone than in a batch of {}", row, reruns.rows), "alone",
      "batched", *mismatch);
}

}  // namespace

Outcome outcome_of(Tensor output) {
  const Window whole{.count = element_count(output.shape, output.dtype)};
  return {.dtype = output.dtype,
          .shape = std::move(output.shape),
          .window = whole,
          .bytes = std::move(output.bytes)};
}

Finding check_invariance(const Outcome& first, const FirstLaunch& launch, const Reruns& reruns) {
  if (Finding failure = with_the_order(first, launch, reruns)) return failure;
  if (launch.stored == 0) {
    return Failure{.odd_one_out = OddOneOut::kernel,
                   .problem = "it never stored to this output, which shows nothing"};
  }
  if (launch.advice_on_nans && is_all_nan(first))
    return Failure{.problem =
                       "all of its output is NaN, which shows nothing; " + *launch.advice_on_nans};
  for (const Reruns::Variant& variant : reruns.variants) {
    if (const auto mismatch = compare(first, outcome_of(rerun(variant.name, variant.run))))
      return mismatch_failure(OddOneOut::kernel, variant.problem, "got", "first_cap", *mismatch);
  }
  return with_the_batch(first, reruns);
}

}  // namespace samebits
