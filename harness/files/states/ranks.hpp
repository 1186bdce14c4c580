// Compares the GPU generators of the ranks of one job.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "harness/files/states/found_states.hpp"

namespace samebits {

/// The states in one rank's file.
using RankStates = std::vector<FoundState>;

/// Groups of two or more generators that have the same seed and the same key, apart from a device's
/// number at its end. If no key occurs in every rank, the keys are ignored.
struct SeedGroups {
  std::vector<std::vector<FoundState>> shared_streams;  ///< at least one of each group has drawn
  std::vector<std::vector<FoundState>> undrawn;         ///< all are still at offset 0
};

SeedGroups group_by_seed(std::span<const RankStates> ranks);

struct Resumption {
  std::optional<FoundState> saved;  ///< nothing if only the other side has this key
  std::optional<FoundState> resumed;
  std::optional<FoundState> taken_from;  ///< another saved state that equals the resumed one
};

/// The generators that differ between each rank's two files. The spans are equally long.
std::vector<Resumption> find_bad_resumptions(std::span<const RankStates> resumed,
                                             std::span<const RankStates> saved);

}  // namespace samebits
