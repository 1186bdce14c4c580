// A case: one call or one launch of a user's kernel, and what its outcome is compared with.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "harness/compute/ops/op.hpp"
#include "harness/files/states/state_file.hpp"

namespace samebits {

/// A case is held in memory whole. A larger tensor is checked through slices.
inline constexpr std::uint64_t max_case_elements = 1 << 25;

/// The full tier includes the quick one.
enum class Tier { quick, full };

Tier parse_tier(std::string_view name);
std::string_view name_of(Tier tier);

/// What a real GPU gave for a call or, at a lower grade, what a framework's own compiled kernels
/// gave on the emulator.
struct Recording {
  struct Values {
    std::uint64_t first;
    std::vector<std::string> printed;
  };

  bool is_from_binary = false;  ///< no GPU ran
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

/// What an outcome can be compared with, apart from a Recording.
namespace held_to {

/// The reference's outcome alone, as for an exported case or a cap that no suite lists.
struct Reference {};

/// A stored answer, and the reference's outcome too if the case has a call.
struct Golden {
  std::string key;  ///< the case's name, less whatever must not change the answer
};

/// The call must be refused, with a message that has these words.
struct Refusal {
  std::string words;
};

/// Reruns of the same kernel, in other orders, at other caps and in other batches.
struct Itself {};

}  // namespace held_to

struct ProgramCase;
struct UserKernelCase;

struct Case {
  std::string name;  ///< stable, and needs no shell quoting
  Tier tier = Tier::quick;
  Setting setting;
  State state;
  std::vector<Call> earlier;       ///< drawn first, from the same generator
  std::optional<StateFormat> via;  ///< the state is saved and restored after the earlier calls
  Call call;
  std::optional<Window> slice;

  std::variant<held_to::Reference, held_to::Golden, held_to::Refusal, Recording, held_to::Itself>
      expected;

  /// The kernel that runs in place of ours, if the suite brings one.
  std::shared_ptr<const UserKernelCase> user_kernel;

  /// The whole program that is the case, if it is one. It then has no op either.
  std::shared_ptr<const ProgramCase> program;

  /// False for a user's kernel that implements none of our ops. Such a case has a cap, a seed and
  /// a dtype, but no op, no rules and no reference.
  [[nodiscard]] bool has_op() const { return call.op != nullptr; }

  /// The name of the op or of the user's kernel, by which reports group cases.
  [[nodiscard]] std::string_view subject() const {
    return has_op() ? call.op->name : std::string_view(name).substr(0, name.find('/'));
  }

  template <class Kind>
  [[nodiscard]] bool expects() const {
    return std::holds_alternative<Kind>(expected);
  }

  [[nodiscard]] bool is_from_binary() const {
    return expects<Recording>() && std::get<Recording>(expected).is_from_binary;
  }

  /// Only for a case that expects a golden.
  [[nodiscard]] const std::string& golden_key() const {
    return std::get<held_to::Golden>(expected).key;
  }
};

/// Advances the state by the reference's increments. Throws BadInput if an earlier call is refused.
State state_after_earlier_calls(const Case& test);

/// "op/rules/dtype", with which every name starts.
std::string name_prefix(const Case& test);

/// Names a case of a suite. Unless the case expects a refusal, it then expects its golden.
void assign_names(Case& test);

}  // namespace samebits
