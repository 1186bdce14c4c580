// What ptxas knows of a body before it fuses: which values are constants or copies, and which
// branches can be taken.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <set>
#include <vector>

#include "harness/emulator/ptxas/values.hpp"

namespace samebits::emulator {

/// A value is `perhaps` constant if ptxas might work it out by a route that is not modelled, such
/// as unrolling a loop or keeping a local array in registers.
enum class Constancy : std::uint8_t { constant, perhaps, varying };

struct Fact {
  Constancy constancy = Constancy::varying;
  std::uint64_t bits = 0;  ///< of a constant
  ValueId origin = 0;      ///< the value that this is a copy of, or else the value itself
  bool is_negated = false;
  bool is_flushed = false;  ///< it is a product that a statement with .ftz has copied

  /// How surely it is a variable's address or a known word of the constant bank, which holds the
  /// kernel's parameters and the `.const` variables.
  Constancy in_bank = Constancy::varying;

  /// How surely an instruction can take it without a register.
  [[nodiscard]] Constancy immediacy() const { return std::min(constancy, in_bank); }

  [[nodiscard]] bool is_constant() const { return constancy == Constancy::constant; }
  [[nodiscard]] bool varies() const { return constancy == Constancy::varying; }
};

/// The body must outlive this.
class Facts {
 public:
  explicit Facts(const Function& function);

  const Function& body;
  const ControlFlow flow;
  const Values values;

  [[nodiscard]] const Fact& operator[](ValueId id) const { return facts_[id]; }
  [[nodiscard]] const Fact& source(std::size_t statement, std::size_t position) const {
    return facts_[values.of(statement).sources[position]];
  }

  /// The statement whose result the fact is, or is a copy of.
  [[nodiscard]] std::optional<std::size_t> maker(const Fact& fact) const;

  /// Whether the statement's guard holds. A statement without one gets the constant 1.
  [[nodiscard]] Fact guard(std::size_t statement) const;

  /// The position of a free product's factor that is 1 or -1. ptxas makes such a product a copy.
  [[nodiscard]] std::optional<std::size_t> unit_factor(std::size_t statement) const;

  /// What an `ld` or an `st` reaches, if ptxas may keep that in registers: 0 for local memory, and
  /// another number for each argument or result of a call.
  [[nodiscard]] std::optional<std::uint64_t> promotable_variable(std::size_t access) const;

  [[nodiscard]] bool is_reached(std::size_t block) const { return is_reached_[block]; }
  [[nodiscard]] bool can_pass(std::size_t from, std::size_t to) const;

  // These take a loop's header. A countable loop may be unrolled whole.
  [[nodiscard]] bool is_unrollable(std::size_t header) const;
  [[nodiscard]] bool is_countable(std::size_t header) const { return is_countable_[header]; }

  /// Whether the block ends in a branch that stays within its loop, and that ptxas might decide.
  [[nodiscard]] bool has_doubtful_branch(std::size_t block) const;

  /// Whether such a branch chooses between the paths that meet at the block.
  [[nodiscard]] bool is_doubtful_merge(std::size_t block) const {
    return is_doubtful_merge_[block];
  }

 private:
  void propagate();
  void propagate_through(std::size_t statement);
  bool drop_uncountable_loops();
  [[nodiscard]] Constancy branch_constancy(std::size_t block) const;
  [[nodiscard]] Fact of_merge(ValueId id) const;
  [[nodiscard]] Fact of_choice(ValueId id, const Fact& condition, ValueId if_true,
                               ValueId if_false) const;
  [[nodiscard]] Fact of_result(std::size_t statement, std::size_t position) const;
  [[nodiscard]] std::optional<Fact> as_copy(std::size_t statement, std::size_t position) const;
  [[nodiscard]] std::optional<Fact> as_repacked(std::size_t statement, std::size_t position) const;
  [[nodiscard]] Constancy unfolded_constancy(std::size_t statement) const;
  [[nodiscard]] Constancy bank_constancy(std::size_t statement) const;

  std::vector<Fact> facts_;
  std::vector<bool> is_reached_;
  std::vector<bool> is_countable_;
  std::vector<bool> is_doubtful_merge_;
  std::set<std::uint64_t> holding_a_constant_;  ///< among the promotable variables
};

}  // namespace samebits::emulator
