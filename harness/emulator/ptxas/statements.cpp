#include "harness/emulator/ptxas/statements.hpp"

#include <algorithm>
#include <bit>
#include <map>
#include <mutex>
#include <optional>
#include <utility>

namespace samebits::emulator {
namespace {

bool has_only(const Opcode& opcode, WordList modifiers) {
  return std::ranges::all_of(opcode.modifiers,
                             [&](std::string_view word) { return is_among(word, modifiers); });
}

/// ptxas fuses pairs of f32 even if they name the rounding mode .rn.
bool leaves_rounding_open(const Opcode& opcode, WordList other_modifiers) {
  return opcode.has_type({"f32x2"}) ? has_only(opcode, {"rn", "ftz"})
                                    : has_only(opcode, other_modifiers);
}

/// An Opcode refers to its text, and a Statement to its Opcode, so both are kept for good.
const Opcode* lasting_opcode(const std::string& text) {
  static std::mutex mutex;
  static std::map<std::string, std::optional<Opcode>> opcodes;
  const std::scoped_lock lock(mutex);
  auto& [kept_text, opcode] = *opcodes.try_emplace(text).first;
  return opcode ? &*opcode : &opcode.emplace(kept_text);
}

}  // namespace

bool has_shape(const Statement& statement, std::size_t sources) {
  const auto is_plain = [](const Operand& operand) {
    return operand.kind == Operand::Kind::single && operand.offset == 0 &&
           !operand.terms[0].negated;
  };
  return statement.operands.size() == sources + 1 &&
         std::ranges::all_of(statement.operands, is_plain) &&
         statement.operands[0].terms[0].kind == Term::Kind::reg;
}

std::string_view float_type(const Statement& statement) {
  const Opcode& opcode = *statement.opcode;
  const bool is_float = opcode.types.size() == 1 &&
                        opcode.has_type({"f32", "f64", "f16", "f16x2", "bf16", "bf16x2", "f32x2"});
  return is_float ? opcode.types[0] : "";
}

unsigned float_bits(std::string_view type) {
  if (type == "f64" || type == "f32x2") return 64;
  return type.ends_with("16") ? 16 : 32;
}

bool is_on_floats(const Statement& statement) {
  return statement.opcode->has_type({"f16", "f16x2", "bf16", "bf16x2", "f32", "f32x2", "f64"});
}

bool moves_halves(const Statement& statement, std::size_t position) {
  return statement.opcode->mnemonic == "mov" && statement.operands.size() == 2 &&
         statement.operands[position].terms.size() == 2 &&
         statement.operands[1 - position].terms.size() == 1;
}

bool is_free_product(const Statement& statement) {
  return statement.opcode->mnemonic == "mul" && !float_type(statement).empty() &&
         leaves_rounding_open(*statement.opcode, {"ftz"}) && has_shape(statement, 2);
}

bool is_free_sum(const Statement& statement) {
  return statement.opcode->is_one_of({"add", "sub"}) && !float_type(statement).empty() &&
         leaves_rounding_open(*statement.opcode, {"ftz", "sat"}) && has_shape(statement, 2);
}

bool is_foldable_function(const Statement& statement) {
  const Opcode& opcode = *statement.opcode;
  return opcode.has_modifier({"approx"}) && has_only(opcode, {"approx", "ftz"}) &&
         opcode.is_one_of({"rcp", "rsqrt", "sqrt", "ex2", "lg2", "sin", "cos"}) &&
         float_type(statement) == "f32" && has_shape(statement, 1);
}

bool is_bare_unit(const Statement& statement, std::string_view mnemonic) {
  return statement.opcode->mnemonic == mnemonic && statement.opcode->has_modifier({"ftz"}) &&
         is_foldable_function(statement);
}

Term float_literal(float value) { return {Term::Kind::f32, std::bit_cast<std::uint32_t>(value)}; }

BodyWriter::BodyWriter(const Function& old) : old_(old), body_(old) { body_.statements.clear(); }

void BodyWriter::begin(std::size_t old_statement) { starts_.resize(old_statement + 1, size()); }

Term BodyWriter::temporary(unsigned bits) {
  body_.register_bits.push_back(bits);
  return {Term::Kind::reg, body_.register_bits.size() - 1};
}

Term BodyWriter::compute(const std::string& opcode, unsigned bits,
                         const std::vector<Term>& sources) {
  Term result = temporary(bits);
  Statement model = old_.statements[starts_.size() - 1];
  model.guard.reset();
  model.operands = {Operand{.terms = {result}}};
  replace(model, opcode, sources);
  return result;
}

void BodyWriter::replace(const Statement& model, const std::string& opcode,
                         const std::vector<Term>& sources) {
  Statement& statement = body_.statements.emplace_back(model);
  statement.opcode = lasting_opcode(opcode);
  statement.operands.resize(1);
  for (const Term& source : sources) statement.operands.push_back({.terms = {source}});
}

Function BodyWriter::finish() && {
  begin(old_.statements.size());
  for (auto& [label, index] : body_.labels) index = starts_[index];
  return std::move(body_);
}

}  // namespace samebits::emulator
