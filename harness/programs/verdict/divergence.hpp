// Finds the first result in which two runs differ, and follows the difference back through the
// steps' inputs to where it began. The runs need not have the same steps.
#pragma once

#include <cstdint>
#include <optional>

#include "harness/programs/verdict/recorded_run.hpp"

namespace samebits {

/// A step, and the one of its outputs that matters.
struct StepOutput {
  TraceStep step;
  std::uint64_t index = 0;

  /// An empty output if the step has no such one.
  [[nodiscard]] TraceStep::Output output() const;
};

struct Divergence {
  /// By run. A result is absent if only the other run has it.
  std::array<std::optional<StepOutput>, 2> results;

  /// The first pair of launches or ops whose difference flows into the results, if there is one.
  std::optional<std::array<StepOutput, 2>> origin;

  /// Where the differing inputs of the origin come from, or without an origin those of the results.
  struct Inputs {
    bool unwritten = false;
    bool uploaded = false;
    bool host_visible = false;
  } inputs;

  /// Without an origin: a launch that wrote some of the result.
  std::optional<TraceStep> writer;

  /// The first run's result, or else the second's, or else null.
  [[nodiscard]] const TraceStep* result() const;
};

/// Nothing if the results are equal, or if a cut trace ends before they differ.
std::optional<Divergence> find_divergence(RecordedRun& a, RecordedRun& b);

}  // namespace samebits
