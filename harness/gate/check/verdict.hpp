// What the judge says of one case.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "harness/core/format.hpp"
#include "harness/core/output/report.hpp"
#include "harness/gate/cases/case.hpp"
#include "harness/gate/check/leniency.hpp"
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

inline Failure mismatch_failure(OddOneOut odd_one_out, std::string_view lead,
                                std::string_view got_from, std::string_view wanted_from,
                                Mismatch mismatch) {
  return {.odd_one_out = odd_one_out,
          .problem = formatted("{}: {}", lead, mismatch.summary),
          .got_from = got_from,
          .wanted_from = wanted_from,
          .mismatch = std::move(mismatch)};
}

struct Verdict {
  const Case* test = nullptr;
  Status status = Status::passed;
  std::optional<Failure> failure;

  /// Why the case was skipped, or the reason of the waiver that covers it.
  std::string reason;

  /// The case was skipped although it should have run, so the gate cannot pass.
  bool could_not_run = false;

  /// The leniencies that a pass needed. Without any, the pass is exact.
  Leniencies leniencies;

  /// How many elements were compared. A gate that compared none has no evidence for a pass.
  std::uint64_t compared = 0;

  /// The call advances the generator, but the port did not report the offset afterwards.
  bool offset_unchecked = false;

  /// Null unless a user's kernel ran to its end.
  std::shared_ptr<const Observations> observations;

  /// Null unless a program was judged. Its text says what ran.
  std::shared_ptr<const Report> program;

  double seconds = 0;

  [[nodiscard]] bool passed_despite_waiver() const {
    return status == Status::passed && !reason.empty();
  }
};

}  // namespace samebits
