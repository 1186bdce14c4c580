// PTX ISA, "Logic and Shift Instructions".
#include <algorithm>

#include "harness/emulator/isa/instruction_set.hpp"

namespace samebits::emulator {
namespace {

void define_logic(InstructionSet& set, OperandType type, const std::string& name) {
  set.define("and" + name, type, {type, type}, [](const Operands& x) { return x[0] & x[1]; });
  set.define("or" + name, type, {type, type}, [](const Operands& x) { return x[0] | x[1]; });
  set.define("xor" + name, type, {type, type}, [](const Operands& x) { return x[0] ^ x[1]; });
  set.define("not" + name, type, {type}, [](const Operands& x) { return ~x[0]; });
}

/// The fourth source of lop3 is a truth table, whose row is given by the bits of the other three.
std::uint64_t looked_up(const Operands& x) {
  std::uint64_t result = 0;
  for (unsigned row = 0; row < 8; ++row) {
    const auto term = [&](unsigned source) {
      return (row >> (2 - source)) % 2 == 1 ? x[source] : ~x[source];
    };
    if ((x[3] >> row) % 2 == 1) result |= term(0) & term(1) & term(2);
  }
  return result;
}

void define_funnel_shifts(InstructionSet& set, bool clamps) {
  const std::string mode = clamps ? ".clamp.b32" : ".wrap.b32";
  const auto count = [=](std::uint64_t n) {
    return clamps ? std::min<std::uint64_t>(n, 32) : n % 32;
  };
  set.define("shf.l" + mode, b32, {b32, b32, b32},
             [=](const Operands& x) { return ((x[1] << 32) | x[0]) << count(x[2]) >> 32; });
  set.define("shf.r" + mode, b32, {b32, b32, b32},
             [=](const Operands& x) { return ((x[1] << 32) | x[0]) >> count(x[2]); });
}

}  // namespace

void define_logic_and_shift(InstructionSet& set) {
  define_logic(set, predicate, ".pred");
  for (const OperandType type : arithmetic_types) {
    const Scalar shifted_right = [=](const Operands& x) {
      return static_cast<std::uint64_t>(number_of(x[0], type) >> std::min<std::uint64_t>(x[1], 64));
    };
    set.define("shr" + integer_suffix(type), type, {type, b32}, shifted_right);
    if (type.is_signed) continue;
    const std::string name = bits_suffix(type);
    define_logic(set, type, name);
    set.define("cnot" + name, type, {type}, [](const Operands& x) { return x[0] == 0; });
    set.define("shr" + name, type, {type, b32}, shifted_right);
    set.define("shl" + name, type, {type, b32},
               [](const Operands& x) { return x[1] < 64 ? x[0] << x[1] : 0; });
  }
  set.define("lop3.b32", b32, {b32, b32, b32, b32}, looked_up);
  define_funnel_shifts(set, false);
  define_funnel_shifts(set, true);
}

}  // namespace samebits::emulator
