// Compares the GPU generators of the ranks of one job.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "harness/files/states/found_states.hpp"

namespace samebits {

/// The states in one rank's file.
using RankStates = std::vector<FoundState>;

/// Generators that have one role and one seed. Each group has at least two.
std::vector<std::vector<FoundState>> find_shared_streams(std::span<const RankStates> ranks);

struct Resumption {
  std::optional<FoundState> saved;  ///< nothing if only the other side has this key
  std::optional<FoundState> resumed;
  std::optional<FoundState> taken_from;  ///< another saved state that equals the resumed one
};

/// The generators that differ between each rank's two files. The spans are equally long.
std::vector<Resumption> find_bad_resumptions(std::span<const RankStates> resumed,
                                             std::span<const RankStates> saved);

}  // namespace samebits
