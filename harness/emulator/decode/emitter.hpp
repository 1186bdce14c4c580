// Turns the terms of one statement into registers, and appends instructions for it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "harness/emulator/isa/forms.hpp"

namespace samebits::emulator {

class Emitter {
 public:
  explicit Emitter(Program& program);

  void begin(std::size_t index);
  [[nodiscard]] const Statement& statement() const { return entry_.statements[index_]; }

  /// Throws NotModelled, naming the statement.
  [[noreturn]] void refuse(std::string_view problem) const;

  [[nodiscard]] const Form& form(std::string_view opcode) const;

  /// A register that no statement names.
  Term temporary(unsigned bits);

  /// The register to read, after any widening, narrowing or negation that the term calls for.
  std::uint32_t source(const Term& term, unsigned bits);

  /// Appends an instruction with the statement's guard. The reference lasts until the next.
  Instruction& emit(Flow flow);
  Instruction& emit(const Form& form);

  /// Directs the latest instruction's result to a register, which may be wider than its type.
  void set_result(const Term& term, OperandType type);

  /// result = form(terms...)
  void compute(const Form& form, const Term& result, std::span<const Term> terms);

 private:
  Slot allocate(bool wide, std::uint64_t value);
  Slot constant(std::uint64_t value, bool wide);
  Slot slot_of(const Term& term, unsigned bits);
  Slot named(const std::string& name, bool wide);
  std::optional<Slot> special(const std::string& name);
  void move(std::string_view opcode, Slot to, Slot from);

  Program& program_;
  Entry& entry_;
  std::size_t index_ = 0;
  std::optional<Slot> saved_guard_;
  std::vector<std::optional<Slot>> slots_;  ///< by register number, once it is used
  std::map<std::pair<std::uint64_t, bool>, Slot> constants_;
  std::map<std::string, Slot> specials_;
};

}  // namespace samebits::emulator
