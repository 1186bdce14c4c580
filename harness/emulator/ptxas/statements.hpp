// The shapes of statement that ptxas fuses and folds, and a way to write new ones.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "harness/emulator/ptx/syntax.hpp"

namespace samebits::emulator {

/// Whether it writes one register, and reads that many plain registers or literals.
bool has_shape(const Statement& statement, std::size_t sources);

/// Such as "f32" or "bf16x2", if that is its only type and the emulator has it. Otherwise empty.
std::string_view float_type(const Statement& statement);

unsigned float_bits(std::string_view type);

/// Whether any of its types is a float of 16 bits or more.
bool is_on_floats(const Statement& statement);

/// Whether it is a `mov` whose operand at that position is two terms in braces.
bool moves_halves(const Statement& statement, std::size_t position);

/// A float `mul`, or an `add` or a `sub`, whose rounding ptxas may skip.
bool is_free_product(const Statement& statement);
bool is_free_sum(const Statement& statement);

/// An approximate f32 function that ptxas computes itself if its argument is constant.
bool is_foldable_function(const Statement& statement);

/// The special-function unit alone: `mnemonic`.approx.ftz.f32.
bool is_bare_unit(const Statement& statement, std::string_view mnemonic);

Term float_literal(float value);

/// Gives a body new statements in place of its own, one old statement after another.
class BodyWriter {
 public:
  explicit BodyWriter(const Function& old);

  /// What is appended from now on stands for the old statement, and has its place in the source.
  void begin(std::size_t old_statement);

  Term temporary(unsigned bits);
  void append(const Statement& statement) { body_.statements.push_back(statement); }

  /// Appends a statement without a guard, whose result is a new register.
  Term compute(const std::string& opcode, unsigned bits, const std::vector<Term>& sources);

  /// Appends a statement with the guard and the result of `model`.
  void replace(const Statement& model, const std::string& opcode, const std::vector<Term>& sources);

  [[nodiscard]] std::size_t size() const { return body_.statements.size(); }
  void reserve_registers(const std::vector<unsigned>& bits) { body_.register_bits = bits; }

  Function finish() &&;

 private:
  const Function& old_;
  Function body_;
  std::vector<std::size_t> starts_;  ///< by old statement
};

}  // namespace samebits::emulator
