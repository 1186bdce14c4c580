#include "harness/emulator/ptxas/pairs.hpp"

#include "harness/core/format.hpp"

namespace samebits::emulator {

bool is_free_pair(const Statement& statement) {
  return float_type(statement) == "f32x2" && (is_free_sum(statement) || is_free_product(statement));
}

void split_pair(const Statement& pair, BodyWriter& out) {
  static const Opcode wide_move("mov.b64");
  Statement move = pair;
  move.opcode = &wide_move;
  const auto unpacked = [&](const Operand& whole) {
    const Operand halves{Operand::Kind::vector, {out.temporary(32), out.temporary(32)}};
    Statement unpack = move;
    unpack.guard.reset();
    unpack.operands = {halves, whole};
    out.append(unpack);
    return halves.terms;
  };
  const std::vector<Term> a = unpacked(pair.operands[1]);
  const std::vector<Term> b = unpacked(pair.operands[2]);
  const std::string opcode = formatted("{}{}.f32", pair.opcode->mnemonic,
                                       pair.opcode->has_modifier({"ftz"}) ? ".ftz" : "");
  const Term low = out.compute(opcode, 32, {a[0], b[0]});
  const Term high = out.compute(opcode, 32, {a[1], b[1]});
  move.operands = {pair.operands[0], Operand{Operand::Kind::vector, {low, high}}};
  out.append(move);
}

Term negated_pair(const Term& pair, BodyWriter& out) {
  return out.compute("xor.b64", 64, {pair, Term{Term::Kind::integer, 0x8000000080000000}});
}

}  // namespace samebits::emulator
