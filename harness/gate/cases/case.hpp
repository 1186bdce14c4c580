#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "harness/compute/ops/op.hpp"
#include "harness/files/states/state_file.hpp"

namespace samebits {

/// A case is held in memory whole. A larger tensor is checked through slices.
inline constexpr std::uint64_t most_case_elements = 1 << 25;

/// The full tier includes the quick one.
enum class Tier { quick, full };

Tier parse_tier(std::string_view name);
std::string_view name_of(Tier tier);

/// What a real GPU gave for a call.
struct Recording {
  struct Values {
    std::uint64_t first;
    std::vector<std::string> printed;
  };

  std::string gpu;
  std::string source;
  std::uint64_t repeats = 1;  ///< the digest covers this many calls in a row
  std::string sha256;         ///< possibly only a prefix, or empty
  std::optional<Call> mask;   ///< from the same state; the digest covers it after the output
  std::vector<Call> later;    ///< the digest covers these too, converted to the output's dtype
  std::vector<Values> values;
  std::optional<std::uint64_t> sum;
  Shape nonzero_index_sums;  ///< for each axis, over the elements that are not zero
  std::optional<std::uint64_t> offset_after;
};

struct KernelTrial;

struct Case {
  /// Stable, and needs no shell quoting.
  std::string name;

  /// The name, less whatever must not change the answer. Empty if the case has no golden.
  std::string golden_key;

  Tier tier = Tier::quick;
  Setting setting;
  State state;
  std::vector<Call> earlier;       ///< drawn first, from the same generator
  std::optional<StateFormat> via;  ///< the state is saved and restored after the earlier calls
  Call call;
  std::optional<Window> slice;

  /// In place of a golden: words from the message with which the call must be refused.
  std::string refusal;

  /// In place of a golden: what hardware gave.
  std::optional<Recording> recording;

  /// In place of our kernel: a user's.
  std::shared_ptr<const KernelTrial> trial;

  [[nodiscard]] bool has_only_the_reference() const {
    return golden_key.empty() && refusal.empty() && !recording && !trial;
  }
};

/// By the reference's increments. Throws BadInput if one of them has no answer.
State state_after_earlier_calls(const Case& test);

/// "op/rules/dtype", with which every name starts.
std::string name_prefix(const Case& test);

/// Sets the name and the golden key of a case from a suite.
void assign_names(Case& test);

}  // namespace samebits
