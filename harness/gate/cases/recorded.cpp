#include "harness/gate/cases/recorded.hpp"

#include <algorithm>
#include <cmath>

#include "harness/compute/ops/planning.hpp"
#include "harness/core/format.hpp"
#include "harness/core/numbers.hpp"
#include "harness/core/sha256.hpp"
#include "harness/core/text.hpp"
#include "harness/gate/cases/execution.hpp"

namespace samebits {
namespace {

/// The value, rounded to as many digits as `printed` shows.
double rounded_like(double value, std::string_view printed) {
  const std::size_t exponent = printed.find_first_of("eE");
  const std::string_view significand = printed.substr(0, exponent);
  const std::size_t point = significand.find('.');
  const std::size_t decimals = point == std::string_view::npos ? 0 : significand.size() - point - 1;
  return parse_real("a value", exponent == std::string_view::npos
                                   ? formatted("{:.{}f}", value, decimals)
                                   : formatted("{:.{}e}", value, decimals));
}

std::string_view witness_of(const Recording& recording) {
  return recording.is_from_binary ? "the binary" : "the GPU";
}

std::optional<std::string> wrong_value(const Outcome& outcome, const Recording& recording,
                                       const Recording::Values& run) {
  const DType dtype = outcome.dtype;
  for (std::size_t i = 0; i < run.printed.size(); ++i) {
    const std::uint64_t bits = bits_at(outcome.bytes, dtype, i);
    if (matches_printed(bits, dtype, run.printed[i])) continue;
    return formatted("element {} is {} ({}), and {} gave {}", run.first + i,
                     value_text(bits, dtype), hex_text(bits, dtype), witness_of(recording),
                     printable(run.printed[i]));
  }
  return std::nullopt;
}

std::optional<std::string> wrong_sum(Case test, const Recording& recording, const RunCase& run) {
  constexpr std::uint64_t chunk = 1 << 23;
  const std::unique_ptr<Plan> planned = plan_call(test.call, test.setting);
  const Plan& plan = *planned;
  const Shape& shape = plan.shape();
  std::uint64_t sum = 0;
  Shape index(shape.size());
  Shape index_sums(shape.size());
  for (std::uint64_t first = 0; first < plan.whole().count; first += chunk) {
    const Window window{first, std::min(chunk, plan.whole().count - first)};
    test.slice = window;
    const Bytes bytes = run(test).bytes;
    for (std::uint64_t i = 0; i < window.count; ++i) {
      const std::uint64_t bits = bits_at(bytes, plan.dtype(), i);
      sum += bits;
      if (is_floating(plan.dtype()) ? real_value(bits, plan.dtype()) != 0 : bits != 0) {
        for (std::size_t axis = 0; axis < shape.size(); ++axis) index_sums[axis] += index[axis];
      }
      for (std::size_t axis = shape.size(); axis-- > 0; index[axis] = 0) {
        if (++index[axis] < shape[axis]) break;
      }
    }
  }
  if (recording.sum && sum != *recording.sum)
    return formatted("the sum is {}, and {} gave {}", sum, witness_of(recording), *recording.sum);
  if (recording.nonzero_index_sums.empty() || index_sums == recording.nonzero_index_sums)
    return std::nullopt;
  return formatted("the indices of the non-zero elements add up to {}, and {} gave {}",
                   to_text(index_sums), witness_of(recording),
                   to_text(recording.nonzero_index_sums));
}

/// Hashes the call, its repeats, its mask and the later calls. Returns the state after them all.
State hash_calls(Case test, const Recording& recording, const RunCase& run, Sha256& hash) {
  const Outcome first = run(test);
  hash.add(first.bytes);
  State state = first.after;
  test.earlier.clear();
  const auto draw_next = [&] {
    test.state = state;
    Outcome outcome = run(test);
    state = outcome.after;
    return outcome;
  };
  for (std::uint64_t i = 1; i < recording.repeats; ++i) hash.add(draw_next().bytes);

  test.slice.reset();
  if (recording.mask) {
    test.call = *recording.mask;
    test.state = first.before;
    hash.add(run(test).bytes);
  }
  for (const Call& call : recording.later) {
    test.call = call;
    const Outcome outcome = draw_next();
    const InputPointer output = tensor_input("", {outcome.dtype, outcome.shape, outcome.bytes});
    hash.add(converted_input(output, first.dtype)->read(outcome.window));
  }
  return state;
}

}  // namespace

bool matches_printed(std::uint64_t bits, DType dtype, std::string_view printed) {
  if (!is_floating(dtype)) return value_text(bits, dtype) == printed;
  const double value = real_value(bits, dtype);
  const double recorded = parse_real("a value", printed);
  if (std::isunordered(value, recorded)) return std::isnan(value) && std::isnan(recorded);
  if (std::signbit(value) != std::signbit(recorded)) return false;
  const double in_dtype = visit_floating(dtype, [&]<class T>() -> double {
    return reference::widen(reference::convert<T>(recorded));
  });
  return in_dtype == value || rounded_like(value, printed) == recorded;
}

std::optional<std::string> contradiction(const Case& test, const Recording& recording,
                                         const RunCase& run, bool with_sums) {
  State after = test.state;
  Case part = test;
  for (const Recording::Values& values : recording.values) {
    part.slice = {.first = values.first, .count = values.printed.size()};
    const Outcome outcome = run(part);
    if (auto problem = wrong_value(outcome, recording, values)) return problem;
    after = outcome.after;
  }
  if (with_sums && (recording.sum || !recording.nonzero_index_sums.empty())) {
    if (auto problem = wrong_sum(test, recording, run)) return problem;
  }
  if (!recording.sha256.empty()) {
    Sha256 hash;
    after = hash_calls(test, recording, run, hash);
    if (const std::string digest = hash.finish(); !digest.starts_with(recording.sha256)) {
      return formatted("the SHA-256 is {}, and {} gave {}", digest, witness_of(recording),
                       printable(recording.sha256));
    }
  }
  if (recording.offset_after && after.offset != *recording.offset_after) {
    return formatted("the offset afterwards is {}, and {} gave {}", after.offset,
                     witness_of(recording), *recording.offset_after);
  }
  return std::nullopt;
}

std::optional<std::string> contradiction_by_reference(const Case& test,
                                                      const Recording& recording) {
  return contradiction(test, recording,
                       [](const Case& part) { return run_case(part, reference_backend()); });
}

std::uint64_t recorded_elements(const Case& test, const Recording& recording) {
  std::uint64_t count = 0;
  for (const Recording::Values& values : recording.values) count += values.printed.size();
  if (recording.sha256.empty()) return count;
  return std::max(count, test.slice.value_or(plan_call(test.call, test.setting)->whole()).count);
}

}  // namespace samebits
