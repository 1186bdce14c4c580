// Searches for the cap, the offset or the seed at which a sampler gives what was seen.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "harness/compute/ops/op.hpp"

namespace samebits {

inline constexpr std::int64_t largest_searched_cap = 4096;

struct Sighting {
  std::uint64_t index;
  std::function<bool(std::uint64_t bits)> matches;
};

/// What is known of a tensor.
struct Evidence {
  std::vector<Sighting> sightings;
  InputPointer whole;  ///< if it is there, a match is of every element

  /// Takes some elements from its start and from all over it, to rule most candidates out cheaply.
  static Evidence of_tensor(const InputPointer& tensor);
};

/// Every cap up to the largest searched one at which the call gives the evidence. For ops that
/// sort, only those of known GPUs are tried, unless the cap cannot matter.
std::vector<std::int64_t> fitting_caps(const Call& call, const Rules& rules, State state,
                                       const Evidence& evidence);

struct FittingState {
  State state;
  std::vector<std::int64_t> caps;
};

/// Tries state_at(0) to state_at(count - 1), and returns the first `most` that fit. Without a
/// sighting among the first 256 elements, a state is found only if it fits at a known GPU's cap.
std::vector<FittingState> fitting_states(const Call& call, const Rules& rules,
                                         const Evidence& evidence, std::uint64_t count,
                                         const std::function<State(std::uint64_t)>& state_at,
                                         std::size_t most);

/// The same, over the offsets up to `last` that the rules allow.
std::vector<FittingState> fitting_offsets(const Call& call, const Rules& rules,
                                          const Evidence& evidence, std::uint64_t seed,
                                          std::uint64_t last, std::size_t most);

}  // namespace samebits
