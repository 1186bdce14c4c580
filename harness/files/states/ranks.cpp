#include "harness/files/states/ranks.hpp"

#include <algorithm>
#include <map>
#include <set>

namespace samebits {
namespace {

State state_of(const FoundState& found) {
  return found.philox.value_or(SavedState{.state = {found.seed}}).state;
}

/// The key without a final list index, which is the device's number.
std::string role_of(const FoundState& state) {
  const std::size_t last = state.key.find_last_not_of("0123456789");
  if (last == std::string::npos) return {};
  return state.key[last] == '/' ? state.key.substr(0, last) : state.key;
}

/// The states that a rank has drawn from, or the first of each list if it has drawn from none. A
/// rank may save the states of all its machine's GPUs, though it uses only one.
std::vector<FoundState> states_in_use(const RankStates& rank) {
  std::map<std::string, std::vector<FoundState>> by_role;
  for (const FoundState& state : rank) {
    if (state.is_gpu) by_role[role_of(state)].push_back(state);
  }
  std::vector<FoundState> used;
  for (const auto& [role, states] : by_role) {
    const std::size_t before = used.size();
    std::ranges::copy_if(states, std::back_inserter(used),
                         [](const FoundState& state) { return state_of(state).offset > 0; });
    if (used.size() == before) used.push_back(states[0]);
  }
  return used;
}

/// Whether the ranks save a generator under one same key, by which their states can be paired.
bool share_a_key(std::span<const RankStates> ranks) {
  std::map<std::string, std::set<const RankStates*>> holders;
  for (const RankStates& rank : ranks) {
    for (const FoundState& state : states_in_use(rank)) holders[role_of(state)].insert(&rank);
  }
  return std::ranges::any_of(holders,
                             [&](const auto& role) { return role.second.size() == ranks.size(); });
}

}  // namespace

SeedGroups group_by_seed(std::span<const RankStates> ranks) {
  std::map<std::pair<std::string, std::uint64_t>, std::vector<FoundState>> by_stream;
  const bool pairs_by_key = share_a_key(ranks);
  for (const RankStates& rank : ranks) {
    for (const FoundState& state : states_in_use(rank))
      by_stream[{pairs_by_key ? role_of(state) : "", state.seed}].push_back(state);
  }
  SeedGroups groups;
  for (auto& [stream, states] : by_stream) {
    if (states.size() < 2) continue;
    const bool is_undrawn = std::ranges::all_of(states, [](const FoundState& state) {
      return state.philox && state.philox->state.offset == 0;
    });
    (is_undrawn ? groups.undrawn : groups.shared_streams).push_back(std::move(states));
  }
  return groups;
}

std::vector<Resumption> find_bad_resumptions(std::span<const RankStates> resumed,
                                             std::span<const RankStates> saved) {
  std::map<std::pair<std::uint64_t, std::uint64_t>, FoundState> owners;
  std::vector<Resumption> pairs;
  for (std::size_t rank = 0; rank < saved.size(); ++rank) {
    std::map<std::string, Resumption> by_key;
    for (const FoundState& state : saved[rank]) {
      if (!state.is_gpu) continue;
      by_key[state.key].saved = state;
      owners.try_emplace({state.seed, state_of(state).offset}, state);
    }
    for (const FoundState& state : resumed[rank]) {
      if (state.is_gpu) by_key[state.key].resumed = state;
    }
    for (const auto& [key, pair] : by_key) {
      if (!pair.saved || !pair.resumed || state_of(*pair.saved) != state_of(*pair.resumed))
        pairs.push_back(pair);
    }
  }
  for (Resumption& pair : pairs) {
    if (!pair.resumed) continue;
    const auto owner = owners.find({pair.resumed->seed, state_of(*pair.resumed).offset});
    if (owner != owners.end()) pair.taken_from = owner->second;
  }
  return pairs;
}

}  // namespace samebits
