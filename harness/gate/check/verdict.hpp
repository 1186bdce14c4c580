#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "harness/gate/cases/case.hpp"
#include "harness/gate/compare/leniency.hpp"
#include "harness/gate/compare/mismatch.hpp"

namespace samebits {

enum class Status { passed, failed, skipped, waived };

/// Three parties answer each case, so two that agree point at the third.
enum class OddOneOut { kernel, reference, golden, recording, unknown };

constexpr std::string_view name_of(OddOneOut party) {
  constexpr std::array names{"kernel", "reference", "golden", "recording", "unknown"};
  return names.at(static_cast<std::size_t>(party));
}

struct Failure {
  OddOneOut odd_one_out = OddOneOut::unknown;
  std::string problem;

  /// Who gave the `got` and the `wanted` of the mismatch.
  std::string_view got_from;
  std::string_view wanted_from;
  Mismatch mismatch;

  /// A missing or damaged golden says nothing about a backend, so no waiver covers it.
  bool is_waivable = true;
};

struct Verdict {
  const Case* test = nullptr;
  Status status = Status::passed;
  std::optional<Failure> failure;

  /// Why the case was skipped, or the reason of the waiver that covers it.
  std::string reason;

  /// It was skipped against the will of its author, so the gate cannot pass.
  bool could_not_run = false;

  /// The named rules that a pass needed. None means that it is exact.
  Leniencies leniencies;

  double seconds = 0;

  [[nodiscard]] bool passed_despite_waiver() const {
    return status == Status::passed && !reason.empty();
  }
};

inline Verdict skipped(const Case& test, std::string_view reason) {
  return {.test = &test, .status = Status::skipped, .reason = std::string(reason)};
}

inline Verdict failed(const Case& test, Failure failure) {
  return {.test = &test, .status = Status::failed, .failure = std::move(failure)};
}

}  // namespace samebits
