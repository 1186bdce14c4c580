// PTX ISA, "Comparison and Selection Instructions" and "Half Precision Comparison Instructions".
#include <cmath>

#include "harness/core/format.hpp"
#include "harness/emulator/isa/floats.hpp"

namespace samebits::emulator {
namespace {

// A comparison is the set of relations for which it holds, and that set is its index here.
constexpr unsigned is_less = 1;
constexpr unsigned is_equal = 2;
constexpr unsigned is_greater = 4;
constexpr unsigned is_unordered = 8;
constexpr std::array<std::string_view, 15> comparisons{
    "", "lt", "eq", "le", "gt", "ne", "ge", "num", "nan", "ltu", "equ", "leu", "gtu", "neu", "geu"};
constexpr std::array<std::string_view, 7> unsigned_comparisons{"", "lo", "", "ls", "hi", "", "hs"};

template <class Number>
unsigned relation(Number a, Number b) {
  if (a == b) return is_equal;
  if (a < b) return is_less;
  return a > b ? is_greater : is_unordered;
}

void define_integer_comparison(InstructionSet& set, OperandType type, unsigned holds) {
  const Scalar all_ones = [=](const Operands& x) {
    return (relation(number_of(x[0], type), number_of(x[1], type)) & holds) != 0 ? ~0ULL : 0;
  };
  const auto define_both = [&](std::string_view how, const std::string& suffix) {
    set.define(formatted("setp.{}{}", how, suffix), predicate, {type, type}, all_ones);
    for (const char* result : {".u32", ".s32"})
      set.define(formatted("set.{}{}{}", how, result, suffix), b32, {type, type}, all_ones);
    set.define(formatted("set.{}.f32{}", how, suffix), b32, {type, type},
               [=](const Operands& x) { return all_ones(x) & f32.rounded(1.0); });
  };
  const std::string_view how = comparisons.at(holds);
  const std::string name = integer_suffix(type);
  define_both(how, name);
  if (type.is_signed) return;
  if (unsigned_comparisons.at(holds).empty()) {
    define_both(how, bits_suffix(type));
  } else {
    define_both(unsigned_comparisons.at(holds), name);
  }
}

/// `setp` gives a predicate, and `set` gives all ones or 1.0.
void define_float_comparison(InstructionSet& set, const FloatType& type, unsigned holds,
                             bool flushes) {
  const auto giving = [=](std::uint64_t truth, unsigned shift = 0) -> Scalar {
    return [=](const Operands& x) {
      const auto value = [&](std::size_t i) {
        return type.value(flushes ? type.flushed(x[i] >> shift) : x[i] >> shift);
      };
      return (relation(value(0), value(1)) & holds) != 0 ? truth : 0;
    };
  };
  const unsigned oldest_gpu = type == bf16 ? 90 : 0;
  const std::string how = formatted(".{}{}", comparisons.at(holds), flushes ? ".ftz" : "");
  const auto define_set = [&](std::string_view result, unsigned result_bits,
                              std::string_view source, unsigned source_bits, const Scalar& scalar) {
    set.define(formatted("set{}{}{}", how, result, source), {result_bits},
               {{source_bits}, {source_bits}}, scalar)
        .oldest_gpu = oldest_gpu;
  };
  set.define(formatted("setp{}{}", how, type.name), predicate, {type.operand(), type.operand()},
             giving(1))
      .oldest_gpu = oldest_gpu;
  define_set(".u32", 32, type.name, type.bits, giving(0xFFFFFFFF));
  define_set(".s32", 32, type.name, type.bits, giving(0xFFFFFFFF));
  if (type.bits > 16) {
    define_set(".f32", 32, type.name, type.bits, giving(f32.rounded(1.0)));
    return;
  }
  define_set(type.name, 16, type.name, 16, giving(type.rounded(1.0)));

  const std::string pair = formatted("{}x2", type.name);
  define_set(pair, 32, pair, 32, on_both_halves(giving(type.rounded(1.0))));
  for (const char* result : {".u32", ".s32"})
    define_set(result, 32, pair, 32, on_both_halves(giving(0xFFFF)));
  set.define("setp" + how + pair, predicate, {b32, b32}, giving(1)).oldest_gpu = oldest_gpu;
  set.add("setp" + how + pair,
          {.results = {predicate, predicate},
           .sources = {b32, b32},
           .scalars = {giving(1), giving(1, 16)},
           .oldest_gpu = oldest_gpu},
          MicroOp::with_predicate);
}

/// selp chooses by a predicate, and slct by whether a number is at least zero.
void define_selections(InstructionSet& set, std::string_view suffix, OperandType type) {
  set.define(formatted("selp{}", suffix), type, {type, type, predicate},
             [](const Operands& x) { return x[2] != 0 ? x[0] : x[1]; });
  set.define(formatted("slct{}.s32", suffix), type, {type, type, s32},
             [](const Operands& x) { return number_of(x[2], s32) >= 0 ? x[0] : x[1]; });
  set.define(formatted("slct{}.f32", suffix), type, {type, type, b32},
             [](const Operands& x) { return f32.value(x[2]) >= 0 ? x[0] : x[1]; });
  set.define(formatted("slct.ftz{}.f32", suffix), type, {type, type, b32},
             [](const Operands& x) { return f32.value(f32.flushed(x[2])) >= 0 ? x[0] : x[1]; });
}

}  // namespace

void define_comparison(InstructionSet& set) {
  for (const OperandType type : arithmetic_types) {
    for (unsigned holds = 1; holds < unsigned_comparisons.size(); ++holds)
      define_integer_comparison(set, type, holds);
    define_selections(set, integer_suffix(type), {type.bits});
    if (!type.is_signed) define_selections(set, bits_suffix(type), type);
  }
  for (const FloatType& type : float_types) {
    for (unsigned holds = 1; holds < comparisons.size(); ++holds) {
      define_float_comparison(set, type, holds, false);
      if (type.can_flush()) define_float_comparison(set, type, holds, true);
    }
    if (type.bits > 16) define_selections(set, type.name, type.operand());
  }
}

}  // namespace samebits::emulator
