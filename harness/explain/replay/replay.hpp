// Runs a program under one rule set and one GPU, and compares two such runs.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "harness/compute/predict/prediction.hpp"
#include "harness/explain/replay/overlap.hpp"
#include "harness/explain/replay/program.hpp"

namespace samebits {

struct Step {
  const ProgramCall& source;
  Prediction prediction;
  std::vector<Hazard> hazards;
  std::vector<Overlap> overlaps;
  std::string sha256;  ///< empty until the tensor has been computed

  [[nodiscard]] bool has(std::string_view hazard) const;

  /// Whether the call reads Philox words that it, or an earlier call, has read before.
  [[nodiscard]] bool reuses_words() const {
    return !overlaps.empty() || has(Hazard::repeats_itself);
  }
};

struct Replay {
  const Rules& rules;
  Target target;
  std::vector<Step> steps;

  /// Such as "torch-2.6 on a100".
  [[nodiscard]] std::string label() const;

  /// The reference only if it computes every call. Each step's prediction knows its own.
  [[nodiscard]] const Backend& backend() const;
  [[nodiscard]] std::string backend_description() const;
};

/// Finds the offsets and the hazards. Each rank's generator starts at `start`. Throws BadInput,
/// naming the call that has no answer.
Replay plan_replay(const SeededProgram& program, const Rules& rules, const Target& target,
                   State start, const Backend& backend);

/// Computes the digests, and writes the tensors if there is a folder.
void compute_replay(Replay& replay, const std::optional<Path>& folder,
                    const OnProgress& on_progress = {});

/// For a replay under the default rules: a warning about the first call that a newer release
/// changes.
std::optional<std::string> newer_release_warning(const Replay& replay);

/// Where two runs of one program part.
struct Parting {
  struct Element {
    std::uint64_t index;
    std::uint64_t left;
    std::uint64_t right;
  };

  std::optional<std::size_t> offsets_after;  ///< the first call that leaves different offsets
  std::optional<std::size_t> call;           ///< the first whose tensors differ
  std::optional<Element> element;            ///< nothing if it is their shapes that differ
};

/// Needs the digests of both runs, from compute_replay().
Parting find_parting(const Replay& left, const Replay& right);

}  // namespace samebits
