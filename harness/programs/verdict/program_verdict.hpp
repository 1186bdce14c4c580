// Runs a program as each GPU and in each order, and judges it by what reaches the host.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "harness/programs/verdict/finding.hpp"
#include "harness/programs/verdict/runner.hpp"

namespace samebits {

struct ProgramVerdict {
  /// The runs as one GPU. The summary is of the first.
  struct GpuRuns {
    const Gpu* gpu;
    unsigned orders;
    RunSummary summary;
  };

  struct Refused {
    std::string name;
    std::string reason;
  };

  std::vector<GpuRuns> gpus;
  std::uint64_t reruns = 0;
  bool is_equal = true;  ///< whether every run had the first one's results
  bool has_several_threads = false;
  std::uint64_t idle_runs = 0;  ///< in which no kernel was launched
  std::string first_idle_run;
  std::vector<ProgramFinding> findings;
  std::vector<Refused> refusals;
  std::vector<std::string> notes;

  [[nodiscard]] std::uint64_t runs() const;

  /// Why the program can neither pass nor fail: something was refused, or a run launched no
  /// kernel. Otherwise empty.
  [[nodiscard]] std::string why_inconclusive() const;
};

/// A refusal ends the runs. Throws BadInput if there is no such program, or CannotRun.
ProgramVerdict judge_program(const ProgramRequest& request);

}  // namespace samebits
