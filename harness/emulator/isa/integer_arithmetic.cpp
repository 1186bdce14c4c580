// PTX ISA, "Integer Arithmetic Instructions". Arithmetic wraps, so it is done unsigned.
#include <algorithm>
#include <bit>
#include <cstdlib>
#include <limits>

#include "harness/emulator/isa/floats.hpp"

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
    for (const unsigned start : {0U, 16U}) {
      const Scalar dot_product = [=](const Operands& x) {
        const auto product = [&](unsigned i) {
          return field_of(x[0] >> (16 * i), 16, type.is_signed) *
                 field_of(x[1] >> (start + (8 * i)), 8, second.is_signed);
        };
        return x[2] + product(0) + product(1);
      };
      set.define((start == 0 ? "dp2a.lo" : "dp2a.hi") + name + integer_suffix(second), b32,
                 {b32, b32, b32}, dot_product);
    }
  }
}

void define_extensions(InstructionSet& set, OperandType type) {
  set.define("szext.wrap" + integer_suffix(type), type, {type, b32},
             [=](const Operands& x) { return field_of(x[0], x[1] % 32, type.is_signed); });
  set.define("szext.clamp" + integer_suffix(type), type, {type, b32}, [=](const Operands& x) {
    return field_of(x[0], std::min<std::uint64_t>(x[1], 32), type.is_signed);
  });
}

/// The instructions of dynamic programming: on pairs of 16 bits, or with no result below zero.
void define_paired_and_rectified(InstructionSet& set) {
  const auto define = [&](const std::string& opcode, OperandType type, const Scalar& scalar) {
    const Scalar on_half = [=](const Operands& x) {
      return scalar({field_of(x[0], 16, type.is_signed), field_of(x[1], 16, type.is_signed)});
    };
    const bool is_pair = type.bits == 16;
    set.define(opcode + integer_suffix(type) + (is_pair ? "x2" : ""), b32, {s32, s32},
               is_pair ? on_both_halves(on_half) : scalar)
        .oldest_gpu = 90;
  };
  for (const OperandType type : {OperandType{16}, OperandType{16, true}, s32}) {
    for (const std::string name : {"add", "min", "max"}) {
      const Scalar plain = set.find(name + integer_suffix(type))->scalars[0];
      if (type.bits == 16) define(name, type, plain);
      if (name == "add" || !type.is_signed) continue;
      define(name + ".relu", type,
             [=](const Operands& x) { return as_signed(plain(x)) < 0 ? 0 : plain(x); });
    }
  }
}

/// fns: the nth set bit of a mask, counted up or down from a position. With n = 0, that very bit.
std::uint64_t nth_set_bit(const Operands& x) {
  const std::int64_t n = as_signed(x[2]);
  std::int64_t left = std::max<std::int64_t>(std::abs(n), 1);
  for (std::int64_t at = as_signed(x[1]); at >= 0 && at < 32; at += n > 0 ? 1 : -1) {
    if ((x[0] >> at) % 2 == 1 && --left == 0) return static_cast<std::uint64_t>(at);
    if (n == 0) break;
  }
  return ~0ULL;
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
    if (type.bits == 32) define_extensions(set, type);
  }
  define_paired_and_rectified(set);
  set.define("fns.b32", b32, {b32, b32, s32}, nth_set_bit).is_specified = [](const Operands& x) {
    return x[1] < 32;
  };
  set.define("mad.hi.sat.s32", s32, {s32, s32, s32},
             [](const Operands& x) { return saturated_s32(high_product(x, s32) + x[2]); });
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
