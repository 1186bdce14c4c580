// PTX ISA, "Extended-Precision Integer Arithmetic Instructions". The decoder makes the carry flag
// the last source of addc, subc and madc, and the second result of an opcode with .cc.
#include "harness/emulator/isa/instruction_set.hpp"

namespace samebits::emulator {
namespace {

/// The exact result, whose upper half is not zero if there is a carry or a borrow. The flag is the
/// source after the others, and is zero for an opcode that does not read it.
using ExactSum = __uint128_t (*)(const Operands&, unsigned bits);

__uint128_t exact_add(const Operands& x, unsigned /*bits*/) {
  return __uint128_t{x[0]} + x[1] + x[2];
}

__uint128_t exact_sub(const Operands& x, unsigned /*bits*/) {
  return __uint128_t{x[0]} - x[1] - x[2];
}

__uint128_t exact_mad_lo(const Operands& x, unsigned bits) {
  return (__uint128_t{x[0]} * x[1] % (__uint128_t{1} << bits)) + x[2] + x[3];
}

__uint128_t exact_mad_hi(const Operands& x, unsigned bits) {
  return ((__uint128_t{x[0]} * x[1]) >> bits) + x[2] + x[3];
}

/// Defines `add.cc`, `addc` and `addc.cc`, or their like.
void define_carrying(InstructionSet& set, const std::string& mnemonic, const std::string& tail,
                     OperandType type, ExactSum exact) {
  const Scalar sum = [=](const Operands& x) {
    return static_cast<std::uint64_t>(exact(x, type.bits));
  };
  const Scalar carry = [=](const Operands& x) { return exact(x, type.bits) >> type.bits != 0; };
  InstructionDef def{.results = {type, predicate},
                     .sources = std::vector(mnemonic == "mad" ? 3 : 2, type),
                     .scalars = {sum, carry}};
  set.add(mnemonic + tail, def, MicroOp::with_carry);
  def.sources.push_back(predicate);
  set.add(mnemonic + "c" + tail, def, MicroOp::with_carry);
  set.define(mnemonic + "c" + tail, type, def.sources, sum);
}

}  // namespace

void define_extended_precision(InstructionSet& set) {
  for (const OperandType type : arithmetic_types) {
    if (type.bits == 16) continue;
    const std::string name = integer_suffix(type);
    define_carrying(set, "add", name, {type.bits}, exact_add);
    define_carrying(set, "sub", name, {type.bits}, exact_sub);
    define_carrying(set, "mad", ".lo" + name, {type.bits}, exact_mad_lo);
    if (!type.is_signed) define_carrying(set, "mad", ".hi" + name, type, exact_mad_hi);
  }
}

}  // namespace samebits::emulator
