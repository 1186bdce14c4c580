// PTX ISA, "Integer Arithmetic Instructions". Arithmetic wraps, so it is done unsigned.
#include <algorithm>
#include <bit>
#include <limits>

#include "harness/emulator/isa/instruction_set.hpp"

namespace samebits::emulator {
namespace {

constexpr std::int64_t as_signed(std::uint64_t value) { return static_cast<std::int64_t>(value); }

constexpr std::uint64_t mask_of(std::uint64_t bits) {
  return bits >= 64 ? ~0ULL : (1ULL << bits) - 1;
}

/// The low `bits` of a value, extended.
constexpr std::uint64_t field_of(std::uint64_t value, std::uint64_t bits, bool is_signed) {
  const bool is_negative = is_signed && bits > 0 && (value >> (bits - 1)) % 2 == 1;
  return is_negative ? value | ~mask_of(bits) : value & mask_of(bits);
}

std::uint64_t high_product(const Operands& x, OperandType type) {
  const auto product = static_cast<__uint128_t>(number_of(x[0], type)) *
                       static_cast<__uint128_t>(number_of(x[1], type));
  return static_cast<std::uint64_t>(product >> type.bits);
}

void define_sums_and_products(InstructionSet& set, OperandType type) {
  const std::string name = integer_suffix(type);
  const OperandType bits{type.bits};  // where the sign makes no difference
  const Scalar product = [](const Operands& x) { return x[0] * x[1]; };
  const Scalar product_plus = [](const Operands& x) { return (x[0] * x[1]) + x[2]; };
  set.define("add" + name, bits, {bits, bits}, [](const Operands& x) { return x[0] + x[1]; });
  set.define("sub" + name, bits, {bits, bits}, [](const Operands& x) { return x[0] - x[1]; });
  set.define("mul.lo" + name, bits, {bits, bits}, product);
  set.define("mad.lo" + name, bits, {bits, bits, bits}, product_plus);
  set.define("mul.hi" + name, type, {type, type},
             [=](const Operands& x) { return high_product(x, type); });
  set.define("mad.hi" + name, type, {type, type, type},
             [=](const Operands& x) { return high_product(x, type) + x[2]; });
  if (type.bits < 64) {
    const OperandType doubled{2 * type.bits};
    set.define("mul.wide" + name, doubled, {type, type}, product);
    set.define("mad.wide" + name, doubled, {type, type, doubled}, product_plus);
  }
  if (!type.is_signed) return;
  set.define("neg" + name, bits, {bits}, [](const Operands& x) { return 0 - x[0]; });
  set.define("abs" + name, type, {type},
             [](const Operands& x) { return as_signed(x[0]) < 0 ? 0 - x[0] : x[0]; });
}

void define_orderings(InstructionSet& set, OperandType type) {
  const std::string name = integer_suffix(type);
  const auto is_below = [=](const Operands& x) {
    return number_of(x[0], type) < number_of(x[1], type);
  };
  set.define("min" + name, type, {type, type},
             [=](const Operands& x) { return x[is_below(x) ? 0 : 1]; });
  set.define("max" + name, type, {type, type},
             [=](const Operands& x) { return x[is_below(x) ? 1 : 0]; });
  set.define("sad" + name, type, {type, type, type},
             [=](const Operands& x) { return x[2] + (is_below(x) ? x[1] - x[0] : x[0] - x[1]); });
}

void define_divisions(InstructionSet& set, OperandType type) {
  const Scalar is_divisible = [=](const Operands& x) {
    const bool overflows = type.is_signed && x[0] == ~mask_of(type.bits - 1) && x[1] == ~0ULL;
    return x[1] != 0 && !overflows;
  };
  const Scalar quotient = [=](const Operands& x) {
    return static_cast<std::uint64_t>(number_of(x[0], type) / number_of(x[1], type));
  };
  const Scalar remainder = [=](const Operands& x) {
    return static_cast<std::uint64_t>(number_of(x[0], type) % number_of(x[1], type));
  };
  const std::string name = integer_suffix(type);
  set.define("div" + name, type, {type, type}, quotient).is_specified = is_divisible;
  set.define("rem" + name, type, {type, type}, remainder).is_specified = is_divisible;
}

/// A field's position or length. The ISA says that only its low eight bits count, but the machine
/// code for the 64-bit types uses all 32.
std::uint64_t field_operand(std::uint64_t operand, OperandType type) {
  return std::min<std::uint64_t>(type.is_wide() ? operand : operand % 256, 64);
}

void define_bit_searches_and_fields(InstructionSet& set, OperandType type) {
  const std::string name = integer_suffix(type);
  // bfind gives the highest bit that is no copy of the sign, or all ones if there is none.
  for (const bool as_shift : {false, true}) {
    set.define((as_shift ? "bfind.shiftamt" : "bfind") + name, b32, {type}, [=](const Operands& x) {
      const std::uint64_t magnitude = number_of(x[0], type) < 0 ? ~x[0] : x[0];
      const std::uint64_t highest = std::bit_width(magnitude) - 1ULL;
      return as_shift && magnitude != 0 ? type.bits - 1 - highest : highest;
    });
  }
  set.define("bfe" + name, type, {type, b32, b32}, [=](const Operands& x) {
    const auto shifted =
        static_cast<std::uint64_t>(number_of(x[0], type) >> field_operand(x[1], type));
    return field_of(shifted, field_operand(x[2], type), type.is_signed);
  });
  if (type.is_signed) return;

  const std::string bits = bits_suffix(type);
  set.define("bfi" + bits, type, {type, type, b32, b32}, [=](const Operands& x) {
    const std::uint64_t position = field_operand(x[2], type);
    if (position == 64) return x[1];
    const std::uint64_t mask = mask_of(field_operand(x[3], type)) << position;
    return (x[1] & ~mask) | ((x[0] << position) & mask);
  });
  set.define("popc" + bits, b32, {type}, [](const Operands& x) { return std::popcount(x[0]); });
  set.define("clz" + bits, b32, {type},
             [=](const Operands& x) { return type.bits - std::bit_width(x[0]); });
  set.define("brev" + bits, type, {type}, [=](const Operands& x) {
    std::uint64_t reversed = 0;
    for (unsigned bit = 0; bit < type.bits; ++bit) reversed = (reversed << 1) | ((x[0] >> bit) & 1);
    return reversed;
  });
}

void define_narrow_products(InstructionSet& set, OperandType type) {
  const std::string name = integer_suffix(type);
  for (const unsigned shift : {0U, 16U}) {
    const Scalar product_plus = [=](const Operands& x) {
      return ((field_of(x[0], 24, type.is_signed) * field_of(x[1], 24, type.is_signed)) >> shift) +
             x[2];
    };
    const std::string half = (shift == 0 ? ".lo" : ".hi") + name;
    set.define("mul24" + half, type, {type, type}, product_plus);
    set.define("mad24" + half, type, {type, type, type}, product_plus);
  }
  for (const OperandType second : {b32, s32}) {
    set.define(
        "dp4a" + name + integer_suffix(second), b32, {b32, b32, b32}, [=](const Operands& x) {
          std::uint64_t sum = x[2];
          for (unsigned at = 0; at < 32; at += 8)
            sum +=
                field_of(x[0] >> at, 8, type.is_signed) * field_of(x[1] >> at, 8, second.is_signed);
          return sum;
        });
  }
}

std::uint64_t saturated_s32(std::uint64_t sum) {
  using Limits = std::numeric_limits<std::int32_t>;
  return static_cast<std::uint64_t>(
      std::clamp<std::int64_t>(as_signed(sum), Limits::min(), Limits::max()));
}

}  // namespace

void define_integer_arithmetic(InstructionSet& set) {
  for (const OperandType type : arithmetic_types) {
    define_sums_and_products(set, type);
    define_orderings(set, type);
    define_divisions(set, type);
    if (type.bits > 16) define_bit_searches_and_fields(set, type);
    if (type.bits == 32) define_narrow_products(set, type);
  }
  set.define("add.sat.s32", s32, {s32, s32},
             [](const Operands& x) { return saturated_s32(x[0] + x[1]); });
  set.define("sub.sat.s32", s32, {s32, s32},
             [](const Operands& x) { return saturated_s32(x[0] - x[1]); });
  set.define("bmsk.wrap.b32", b32, {b32, b32},
             [](const Operands& x) { return mask_of(x[1] % 32) << (x[0] % 32); });
  set.define("bmsk.clamp.b32", b32, {b32, b32},
             [](const Operands& x) { return x[0] < 32 ? mask_of(x[1]) << x[0] : 0; });
}

}  // namespace samebits::emulator
