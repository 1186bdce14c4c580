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

/// Why the output shows nothing, if so. Where stores are not known, every element counts as stored.
Finding without_evidence(const Outcome& first, const FirstLaunch& launch) {
  const std::vector<bool> stored = launch.stored ? stored_elements(*launch.stored, first.dtype)
                                                 : std::vector<bool>(first.window.count, true);
  const std::uint64_t count = std::ranges::count(stored, true);
  if (launch.stored && count == 0) {
    return Failure{.odd_one_out = OddOneOut::kernel,
                   .problem = "it never stored to this output, which shows nothing"};
  }
  if (!launch.advice_on_nans || !is_floating(first.dtype)) return std::nullopt;
  for (std::uint64_t i = 0; i < stored.size(); ++i) {
    if (stored[i] && !std::isnan(real_value(bits_at(first.bytes, first.dtype, i), first.dtype)))
      return std::nullopt;
  }
  return Failure{.problem = formatted("all {} is NaN, which shows nothing; {}",
                                      count == stored.size() ? "of its output" : "that it stored",
                                      *launch.advice_on_nans)};
}

/// Compares the stores of the rerun `which` with the first launch's, from byte `start` of those.
Finding with_the_stores(const Outcome& first, const FirstLaunch& launch, const std::string& which,
                        const StoredBytes& again, std::size_t start = 0) {
  if (!launch.stored || !again) return std::nullopt;
  for (std::size_t at = 0; at < again->size(); ++at) {
    const bool was_stored = launch.stored->at(start + at);
    if ((*again)[at] == was_stored) continue;
    return Failure{.odd_one_out = OddOneOut::kernel,
                   .problem = formatted(
                       "it {} element {} {}, so the bits agree only because of what "
                       "the output held before",
                       was_stored ? "stores to" : "skips", (start + at) / size_of(first.dtype),
                       (was_stored ? "but skips it " : "but stores to it ") + which)};
  }
  return std::nullopt;
}

/// `which` names the rerun in the message of a fault.
RerunOutput rerun(const std::string& which, const std::function<RerunOutput()>& run) {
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
    RerunOutput output = reruns.in_order(schedule);
    Outcome again = outcome_of(std::move(output.tensor));
    again.after = first.after;
    if (const auto mismatch = compare(again, first)) {
      return mismatch_failure(OddOneOut::kernel, cause_of(*mismatch, schedule, launch), "rerun",
                              "first", *mismatch);
    }
    if (Finding failure = with_the_stores(first, launch, "in another order", output.stored))
      return failure;
  }
  return std::nullopt;
}

Finding with_the_batch(const Outcome& first, const FirstLaunch& launch, const Reruns& reruns) {
  if (reruns.rows < 2) return std::nullopt;
  Outcome rows_alone = first;
  Finding other_stores;
  const std::size_t row_bytes = first.bytes.size() / reruns.rows;
  for (std::uint64_t row = 0; row < reruns.rows; ++row) {
    const std::string which = formatted("for row {} alone", row);
    const auto [alone, stored] = rerun(which, [&] { return reruns.row_alone(row); });
    if (alone.bytes.size() != row_bytes)
      throw BadInput("a row alone gives {} bytes, not {}", alone.bytes.size(), row_bytes);
    std::ranges::copy(alone.bytes, &rows_alone.bytes[row * row_bytes]);
    if (!other_stores)
      other_stores = with_the_stores(first, launch, which, stored, row * row_bytes);
  }
  const auto mismatch = compare(rows_alone, first);
  if (!mismatch) return other_stores;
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
  if (Finding failure = without_evidence(first, launch)) return failure;
  for (const Reruns::Variant& variant : reruns.variants) {
    RerunOutput output = rerun(variant.name, variant.run);
    if (const auto mismatch = compare(first, outcome_of(std::move(output.tensor))))
      return mismatch_failure(OddOneOut::kernel, variant.problem, "got", "first_cap", *mismatch);
    if (Finding failure = with_the_stores(first, launch, variant.name, output.stored))
      return failure;
  }
  return with_the_batch(first, launch, reruns);
}

}  // namespace samebits
