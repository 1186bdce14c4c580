#include "harness/gate/compare/recorded.hpp"

#include <cmath>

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

std::optional<std::string> wrong_value(const Execution& execution, State start,
                                       const Recording::Values& run) {
  const DType dtype = execution.plan().dtype();
  const Bytes bytes = execution.compute(start, {.first = run.first, .count = run.printed.size()});
  for (std::size_t i = 0; i < run.printed.size(); ++i) {
    const std::uint64_t bits = bits_at(bytes, dtype, i);
    if (matches_printed(bits, dtype, run.printed[i])) continue;
    return formatted("element {} is {} ({}), and the GPU gave {}", run.first + i,
                     value_text(bits, dtype), hex_text(bits, dtype), printable(run.printed[i]));
  }
  return std::nullopt;
}

std::optional<std::string> wrong_sum(const Execution& execution, State start,
                                     const Recording& recording) {
  constexpr std::uint64_t chunk = 1 << 23;
  const Plan& plan = execution.plan();
  const Shape& shape = plan.shape();
  std::uint64_t sum = 0;
  Shape index(shape.size());
  Shape index_sums(shape.size());
  for (std::uint64_t first = 0; first < plan.whole().count; first += chunk) {
    const Window window{first, std::min(chunk, plan.whole().count - first)};
    const Bytes bytes = execution.compute(start, window);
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
    return formatted("the sum is {}, and the GPU gave {}", sum, *recording.sum);
  if (recording.nonzero_index_sums.empty() || index_sums == recording.nonzero_index_sums)
    return std::nullopt;
  return formatted("the indices of the non-zero elements add up to {}, and the GPU gave {}",
                   to_text(index_sums), to_text(recording.nonzero_index_sums));
}

std::string digest_of(const Case& test, const Recording& recording, const Backend& backend,
                      Execution& execution) {
  const State start = execution.generator().state();
  const auto run = [&](const Call& call, State state) {
    return run_case({.setting = test.setting, .state = state, .call = call}, backend);
  };
  Sha256 hash;
  for (std::uint64_t i = 0; i < recording.repeats; ++i)
    hash.add(execution.call(execution.generator()).bytes);
  if (recording.mask) hash.add(run(*recording.mask, start).bytes);
  for (const Call& call : recording.later) {
    const Outcome outcome = run(call, execution.generator().state());
    execution.generator().reserve(outcome.after.offset - outcome.before.offset);
    const InputPointer output =
        tensor_input("", {outcome.plan->dtype(), outcome.plan->shape(), outcome.bytes});
    hash.add(converted_input(output, execution.plan().dtype())->read(outcome.window));
  }
  return hash.finish();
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
                                         const Backend& backend) {
  Execution execution(test, backend);
  Generator& generator = execution.generator();
  const State start = generator.state();
  for (const Recording::Values& run : recording.values) {
    if (auto problem = wrong_value(execution, start, run)) return problem;
  }

  // Sums need all of a tensor that is far too large for the emulator.
  const bool has_sums = recording.sum || !recording.nonzero_index_sums.empty();
  if (has_sums && (backend.device() == nullptr || backend.is_hardware())) {
    if (auto problem = wrong_sum(execution, start, recording)) return problem;
  }

  if (recording.sha256.empty()) {
    generator.reserve(backend.increment(execution.plan()));
  } else {
    if (const std::string digest = digest_of(test, recording, backend, execution);
        !digest.starts_with(recording.sha256)) {
      return formatted("the SHA-256 is {}, and the GPU gave {}", digest,
                       printable(recording.sha256));
    }
  }

  const std::uint64_t offset = generator.state().offset;
  if (recording.offset_after && offset != *recording.offset_after) {
    return formatted("the offset afterwards is {}, and the GPU gave {}", offset,
                     *recording.offset_after);
  }
  return std::nullopt;
}

}  // namespace samebits
