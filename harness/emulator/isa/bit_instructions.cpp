// The rarer integer and bit instructions.
#include <algorithm>
#include <bit>
#include <limits>

#include "harness/core/format.hpp"
#include "harness/emulator/isa/forms.hpp"

namespace samebits::emulator {
namespace {

constexpr OperandType b32{32};
constexpr OperandType s32{32, true};

constexpr std::int64_t as_signed(std::uint64_t value) { return static_cast<std::int64_t>(value); }

constexpr std::uint64_t mask_of(std::uint64_t bits) {
  return bits >= 64 ? ~0ULL : (1ULL << bits) - 1;
}

/// The low `bits` of a value, extended.
constexpr std::uint64_t field_of(std::uint64_t value, std::uint64_t bits, bool is_signed) {
  const bool is_negative = is_signed && bits > 0 && (value >> (bits - 1)) % 2 == 1;
  return is_negative ? value | ~mask_of(bits) : value & mask_of(bits);
}

void add_for_bits(Forms& forms, OperandType type) {
  const std::string name = formatted(".b{}", type.bits);
  define_scalar(forms, "cnot" + name, {type, type}, [](const Operands& x) { return x[0] == 0; });
  if (type.bits == 16) return;
  define_scalar(forms, "popc" + name, {b32, type},
                [](const Operands& x) { return std::popcount(x[0]); });
  define_scalar(forms, "brev" + name, {type, type}, [type](const Operands& x) {
    std::uint64_t reversed = 0;
    for (unsigned bit = 0; bit < type.bits; ++bit) reversed = (reversed << 1) | ((x[0] >> bit) & 1);
    return reversed;
  });
}

void add_for_number(Forms& forms, OperandType type) {
  const std::string name = formatted(".{}{}", type.is_signed ? 's' : 'u', type.bits);
  const auto number = [type](std::uint64_t operand) {
    return type.is_signed ? __int128_t{as_signed(operand)} : operand;
  };
  define_scalar(forms, "mad.hi" + name, {type, type, type, type}, [=](const Operands& x) {
    const auto product =
        static_cast<__uint128_t>(number(x[0])) * static_cast<__uint128_t>(number(x[1]));
    return static_cast<std::uint64_t>(product >> type.bits) + x[2];
  });
  define_scalar(forms, "sad" + name, {type, type, type, type}, [=](const Operands& x) {
    return x[2] + (number(x[0]) < number(x[1]) ? x[1] - x[0] : x[0] - x[1]);
  });
  if (type.is_signed) {
    define_scalar(forms, "abs" + name, {type, type},
                  [](const Operands& x) { return as_signed(x[0]) < 0 ? 0 - x[0] : x[0]; });
  }
  for (const std::string comparison : {".eq", ".ne", ".lt", ".le", ".gt", ".ge"}) {
    const bool if_less = comparison[1] == 'l' || comparison == ".ne";
    const bool if_greater = comparison[1] == 'g' || comparison == ".ne";
    const bool if_equal = comparison == ".eq" || comparison == ".le" || comparison == ".ge";
    for (const char* result : {".u32", ".s32"}) {
      define_scalar(forms, formatted("set{}{}{}", comparison, result, name), {b32, type, type},
                    [=](const Operands& x) {
                      const bool if_unequal = number(x[0]) < number(x[1]) ? if_less : if_greater;
                      return (x[0] == x[1] ? if_equal : if_unequal) ? 0xFFFFFFFF : 0;
                    });
    }
  }
  if (type.bits == 16) return;

  // The highest bit that is no copy of the sign, or all ones.
  for (const bool as_shift : {false, true}) {
    define_scalar(forms, (as_shift ? "bfind.shiftamt" : "bfind") + name, {b32, type},
                  [=](const Operands& x) {
                    const std::uint64_t magnitude = number(x[0]) < 0 ? ~x[0] : x[0];
                    const std::uint64_t highest = std::bit_width(magnitude) - 1ULL;
                    return as_shift && magnitude != 0 ? type.bits - 1 - highest : highest;
                  });
  }
  if (!type.is_signed) return;
  define_scalar(forms, "bfe" + name, {type, type, b32, b32}, [](const Operands& x) {
    const std::int64_t shifted = as_signed(x[0]) >> std::min<std::uint64_t>(x[1] % 256, 63);
    return field_of(static_cast<std::uint64_t>(shifted), std::min<std::uint64_t>(x[2] % 256, 64),
                    true);
  });
}

void add_narrow_products(Forms& forms, OperandType type) {
  const std::string name = type.is_signed ? ".s32" : ".u32";
  for (const unsigned shift : {0U, 16U}) {
    const auto scalar = [=](const Operands& x) {
      return ((field_of(x[0], 24, type.is_signed) * field_of(x[1], 24, type.is_signed)) >> shift) +
             x[2];
    };
    const std::string half = (shift == 0 ? ".lo" : ".hi") + name;
    define_scalar(forms, "mul24" + half, {type, type, type}, scalar);
    define_scalar(forms, "mad24" + half, {type, type, type, type}, scalar);
  }
  for (const bool second_is_signed : {false, true}) {
    define_scalar(forms, "dp4a" + name + (second_is_signed ? ".s32" : ".u32"), {b32, b32, b32, b32},
                  [=](const Operands& x) {
                    std::uint64_t sum = x[2];
                    for (unsigned at = 0; at < 32; at += 8) {
                      sum += field_of(x[0] >> at, 8, type.is_signed) *
                             field_of(x[1] >> at, 8, second_is_signed);
                    }
                    return sum;
                  });
  }
}

std::uint64_t permuted_bytes(const Operands& x) {
  const std::uint64_t bytes = (x[1] << 32) | x[0];
  std::uint64_t result = 0;
  for (unsigned i = 0; i < 4; ++i) {
    const std::uint64_t selector = (x[2] >> (4 * i)) % 16;
    const std::uint64_t byte = (bytes >> (8 * (selector % 8))) % 256;
    result |= (selector < 8 ? byte : (byte >> 7) * 0xFF) << (8 * i);
  }
  return result;
}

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

std::uint64_t saturated_s32(std::uint64_t sum) {
  using Limits = std::numeric_limits<std::int32_t>;
  return static_cast<std::uint64_t>(
      std::clamp<std::int64_t>(as_signed(sum), Limits::min(), Limits::max()));
}

}  // namespace

void add_bit_instructions(Forms& forms) {
  for (const unsigned bits : {16U, 32U, 64U}) {
    add_for_bits(forms, {bits});
    add_for_number(forms, {bits, false});
    add_for_number(forms, {bits, true});
  }
  add_narrow_products(forms, b32);
  add_narrow_products(forms, s32);
  define_scalar(forms, "prmt.b32", {b32, b32, b32, b32}, permuted_bytes);
  define_scalar(forms, "lop3.b32", {b32, b32, b32, b32, b32}, looked_up);
  define_scalar(forms, "add.sat.s32", {s32, s32, s32},
                [](const Operands& x) { return saturated_s32(x[0] + x[1]); });
  define_scalar(forms, "sub.sat.s32", {s32, s32, s32},
                [](const Operands& x) { return saturated_s32(x[0] - x[1]); });

  for (const bool clamps : {false, true}) {
    const std::string mode = clamps ? ".clamp.b32" : ".wrap.b32";
    const auto count = [=](std::uint64_t n) {
      return clamps ? std::min<std::uint64_t>(n, 32) : n % 32;
    };
    define_scalar(forms, "shf.l" + mode, {b32, b32, b32, b32},
                  [=](const Operands& x) { return ((x[1] << 32) | x[0]) << count(x[2]) >> 32; });
    define_scalar(forms, "shf.r" + mode, {b32, b32, b32, b32},
                  [=](const Operands& x) { return ((x[1] << 32) | x[0]) >> count(x[2]); });
    define_scalar(forms, "bmsk" + mode, {b32, b32, b32},
                  [=](const Operands& x) { return mask_of(count(x[1])) << count(x[0]); });
  }

  // `mov` with four parts in braces.
  for (const unsigned part : {8U, 16U}) {
    const std::string mov = formatted("mov.b{}", 4 * part);
    define_scalar(forms, mov + " pack 4", {{4 * part}, {part}, {part}, {part}, {part}},
                  [=](const Operands& x) {
                    return x[0] | (x[1] << part) | (x[2] << (2 * part)) | (x[3] << (3 * part));
                  });
    for (unsigned i = 0; i < 4; ++i) {
      define_scalar(forms, formatted("{} part {} of 4", mov, i), {{part}, {4 * part}},
                    [=](const Operands& x) { return x[0] >> (i * part); });
    }
  }
}

}  // namespace samebits::emulator
