// PTX ISA, "Extended-Precision Integer Arithmetic Instructions". The decoder makes the carry flag
// the last source of addc, subc and madc, and the second result of an opcode with .cc.
#include "harness/core/format.hpp"
#include "harness/emulator/isa/instruction_set.hpp"

namespace samebits::emulator {
namespace {

/// The exact result, whose upper half is not zero if there is a carry. The last operand is the
/// flag.
using ExactSum = __uint128_t (*)(const Operands&, unsigned bits);

__uint128_t exact_add(const Operands& x, unsigned /*bits*/) {
  return __uint128_t{x[0]} + x[1] + x[2];
}

/// The machine code subtracts by adding the complement, so its flag is set when there is no borrow.
/// That shows only when a subtraction's flag goes into an addition, or the reverse.
__uint128_t exact_sub(const Operands& x, unsigned bits) {
  return x[0] + (~__uint128_t{x[1]} % (__uint128_t{1} << bits)) + x[2];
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
  const std::size_t count = mnemonic == "mad" ? 3 : 2;
  for (const bool reads_flag : {false, true}) {
    const auto whole = [=, start = mnemonic == "sub" ? 1U : 0U](Operands x) {
      if (!reads_flag) x[count] = start;
      return exact(x, type.bits);
    };
    const Scalar sum = [=](const Operands& x) { return static_cast<std::uint64_t>(whole(x)); };
    const Scalar carry = [=](const Operands& x) { return whole(x) >> type.bits != 0; };
    std::vector sources(count, type);
    if (reads_flag) sources.push_back(predicate);
    const std::string opcode = formatted("{}{}{}", mnemonic, reads_flag ? "c" : "", tail);
    set.add(opcode, {.results = {type, predicate}, .sources = sources, .scalars = {sum, carry}},
            MicroOp::with_carry);
    if (reads_flag) set.define(opcode, type, sources, sum);
  }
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
