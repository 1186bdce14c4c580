// A PTX body in static single assignment form: each value has one definition, however the registers
// are reused.
#pragma once

#include <cstddef>
#include <cstdint>
#include <unordered_map>
#include <vector>

#include "harness/emulator/ptxas/control_flow.hpp"

namespace samebits::emulator {

using ValueId = std::size_t;
using ValueIds = std::vector<ValueId>;

struct Value {
  enum class Kind : std::uint8_t {
    undefined,
    term,    ///< a literal, a variable or a special register
    result,  ///< of a statement
    choice,  ///< between a guarded statement's result and what the register held, in `inputs`
    merge,   ///< of `inputs`, which come from the blocks before this one, in their order
  };

  Kind kind = Kind::undefined;
  std::size_t place = 0;  ///< the block of a merge, and otherwise the statement
  ValueIds inputs;
  const Term* term = nullptr;
};

/// What one statement reads and writes.
struct Dependencies {
  ValueId guard = 0;
  ValueIds sources;
  ValueIds results;
  ValueIds choices;  ///< one for each result, if it has a guard
};

/// The body and its control flow must outlive this. Value 0 is undefined.
class Values {
 public:
  /// Throws TooIntricate if the body needs more than about a million merges.
  Values(const Function& body, const ControlFlow& flow);

  [[nodiscard]] std::size_t size() const { return values_.size(); }
  [[nodiscard]] const Value& operator[](ValueId id) const { return values_[id]; }
  [[nodiscard]] const Dependencies& of(std::size_t statement) const { return of_[statement]; }
  [[nodiscard]] const ValueIds& merges(std::size_t block) const { return merges_[block]; }

  /// The block that defines the value.
  [[nodiscard]] std::size_t block_of(ValueId id) const {
    const Value& value = values_[id];
    return value.kind == Value::Kind::merge ? value.place : flow_.block_of(value.place);
  }

 private:
  struct Write {
    std::size_t statement;
    ValueId value;
  };

  ValueId add(Value value);
  void define_results(std::size_t statement);
  void read_sources(std::size_t statement);
  ValueId read(std::uint64_t reg, std::size_t block, std::size_t before);
  void drop_needless_merges();

  const Function& body_;
  const ControlFlow& flow_;
  std::vector<Value> values_;
  std::vector<Dependencies> of_;
  std::vector<ValueIds> merges_;
  std::vector<std::vector<Write>> writes_;  ///< by register, in the order of the text
  std::vector<bool> is_written_in_order_;   ///< by register: each write dominates the next
  std::unordered_map<std::uint64_t, ValueId> on_entry_;      ///< by block and register
  std::vector<std::pair<ValueId, std::uint64_t>> unfilled_;  ///< merges, with their registers
};

}  // namespace samebits::emulator
