// PTX ISA, "Data Movement and Conversion Instructions": cvt, with every rounding mode and modifier.
// The formats of tensor cores are in narrow_conversion.cpp.
#include <algorithm>
#include <bit>
#include <cmath>

#include "harness/core/format.hpp"
#include "harness/emulator/isa/floats.hpp"

namespace samebits::emulator {
namespace {

struct IntegerType : OperandType {
  [[nodiscard]] std::string name() const { return integer_suffix(*this); }
  [[nodiscard]] __int128_t highest() const {
    return (__int128_t{1} << (is_signed ? bits - 1 : bits)) - 1;
  }
  [[nodiscard]] __int128_t lowest() const { return is_signed ? -highest() - 1 : 0; }

  [[nodiscard]] std::uint64_t clamped(__int128_t value) const {
    return static_cast<std::uint64_t>(std::clamp(value, lowest(), highest()));
  }
};

constexpr auto integer_types = std::to_array<IntegerType>(
    {{{8}}, {{16}}, {{32}}, {{64}}, {{8, true}}, {{16, true}}, {{32, true}}, {{64, true}}});

double whole(double value, Rounding rounding) {
  if (rounding == Rounding::nearest) return std::rint(value);
  if (rounding == Rounding::zero) return std::trunc(value);
  return rounding == Rounding::down ? std::floor(value) : std::ceil(value);
}

/// Saturates. The PTX ISA sends NaN to 0, or to the top bit if either side has 64 bits.
std::uint64_t to_integer(double value, const IntegerType& to, const FloatType& from) {
  if (std::isnan(value)) return to.bits == 64 || from.bits == 64 ? 1ULL << (to.bits - 1) : 0;
  return to.clamped(static_cast<__int128_t>(std::clamp(value, -0x1p64, 0x1p64)));
}

void define_integer_and_float(InstructionSet& set, const IntegerType& integer,
                              const FloatType& floating) {
  const auto add = [&](const std::string& opcode, OperandType to, OperandType from,
                       const Scalar& scalar) {
    set.define(opcode, to, {from}, scalar).oldest_gpu = floating == bf16 ? 90 : 0;
  };
  for (const auto& [modifier, rounding] : roundings) {
    add(formatted("cvt{}{}{}", modifier, floating.name, integer.name()), floating.operand(),
        integer, [=](const Operands& x) {
          const bool negative = number_of(x[0], integer) < 0;
          return floating.rounded(negative, negative ? 0 - x[0] : x[0], 0, rounding);
        });
    for (const bool flushes : {false, true}) {
      if (flushes && floating.bits != 32) continue;
      const Scalar scalar = [=](const Operands& x) {
        const double value = floating.value(flushes ? floating.flushed(x[0]) : x[0]);
        return to_integer(whole(value, rounding), integer, floating);
      };
      const std::string head = formatted("cvt{}i{}", modifier, flushes ? ".ftz" : "");
      const std::string types = integer.name().append(floating.name);
      add(head + types, integer, floating.operand(), scalar);
      // It saturates with or without .sat.
      if (floating != bf16)
        add(formatted("{}.sat{}", head, types), integer, floating.operand(), scalar);
    }
  }
}

/// .ftz touches only the side that is f32. Against the ISA's text, the machine code for a
/// conversion to f16 does not flush its source.
void define_float_to_float(InstructionSet& set, const FloatType& to, const FloatType& from,
                           const std::string& modifier, Rounding rounding) {
  const bool makes_whole = modifier.ends_with('i');
  const bool has_bf16 = to == bf16 || from == bf16;
  for (const bool flushes : {false, true}) {
    for (const bool saturates : {false, true}) {
      if ((flushes && to.bits != 32 && from.bits != 32) || (has_bf16 && saturates)) continue;
      // The commonest narrowing keeps a NaN's payload, as IEEE 754 recommends.
      const bool keeps_payload =
          to == f32 && from == f64 && rounding == Rounding::nearest && !flushes && !saturates;
      const auto scalar = [=](const Operands& x) -> std::uint64_t {
        if (keeps_payload) return std::bit_cast<std::uint32_t>(static_cast<float>(f64.value(x[0])));
        if (from == bf16 && to == f32 && !flushes) return x[0] << 16;  // a NaN too
        const double value =
            from.value(flushes && from == f32 && to != f16 ? from.flushed(x[0]) : x[0]);
        const double exact = makes_whole ? whole(value, rounding) : value;
        const std::uint64_t result = flushes && to == f32 ? to.rounded_or_flushed(exact, rounding)
                                                          : to.rounded(exact, rounding);
        return saturates ? to.saturated(result) : result;
      };
      InstructionDef& def = set.define(formatted("cvt{}{}{}{}{}", modifier, flushes ? ".ftz" : "",
                                                 saturates ? ".sat" : "", to.name, from.name),
                                       to.operand(), {from.operand()}, scalar);
      if (has_bf16) def.oldest_gpu = from == f32 || (to == f32 && !flushes) ? 80 : 90;
    }
  }
}

void define_between_floats(InstructionSet& set, const FloatType& to, const FloatType& from) {
  const bool is_same = to == from;
  if (to.bits >= from.bits) define_float_to_float(set, to, from, "", Rounding::nearest);
  if (to.bits > from.bits) return;
  for (const auto& [modifier, rounding] : roundings)
    define_float_to_float(set, to, from, std::string(modifier) + (is_same ? "i" : ""), rounding);
}

/// The x2 forms convert two f32 at once, and the first goes to the upper half.
void define_packed(InstructionSet& set, const FloatType& to, bool rectifies, bool stays_finite) {
  for (const auto& [modifier, rounding] : std::span(roundings).first(2)) {
    const auto narrow = [=](std::uint64_t pattern) {
      const std::uint64_t rounded = to.rounded(f32.value(pattern), rounding);
      const std::uint64_t result = stays_finite ? to.made_finite(rounded) : rounded;
      return rectifies ? to.rectified(result) : result;
    };
    const std::string head = formatted("cvt{}{}{}{}", modifier, rectifies ? ".relu" : "",
                                       stays_finite ? ".satfinite" : "", to.name);
    set.define(head + "x2.f32", b32, {b32, b32},
               [=](const Operands& x) { return narrow(x[0]) << 16 | narrow(x[1]); })
        .oldest_gpu = 80;
    if (!rectifies && !stays_finite) continue;
    set.define(head + ".f32", {16}, {b32}, [=](const Operands& x) { return narrow(x[0]); })
        .oldest_gpu = rectifies || to == bf16 ? 80 : 0;
  }
}

/// cvt.pack puts its second source lowest, then its first, and above those any third.
void define_integer_packing(InstructionSet& set, const IntegerType& to) {
  const bool has_room = to.bits < 16;
  set.define(formatted("cvt.pack.sat{}.s32{}", to.name(), has_room ? ".b32" : ""), b32,
             std::vector(has_room ? 3 : 2, s32), [=](const Operands& x) {
               const auto field = [&](std::size_t i) {
                 return to.clamped(number_of(x[i], s32)) % (1U << to.bits);
               };
               return (x[2] << to.bits | field(0)) << to.bits | field(1);
             });
}

}  // namespace

void define_conversion(InstructionSet& set) {
  for (const FloatType& floating : float_types) {
    for (const IntegerType& integer : integer_types)
      define_integer_and_float(set, integer, floating);
    for (const FloatType& from : float_types) define_between_floats(set, floating, from);
  }
  for (const bool rectifies : {false, true}) {
    for (const bool stays_finite : {false, true}) {
      for (const FloatType& to : {f16, bf16}) define_packed(set, to, rectifies, stays_finite);
    }
  }
  for (const unsigned bits : {2U, 4U, 8U, 16U}) {
    for (const bool is_signed : {false, true}) define_integer_packing(set, {{bits, is_signed}});
  }
  for (const IntegerType& to : integer_types) {
    for (const IntegerType& from : integer_types) {
      const std::string types = to.name() + from.name();
      set.define("cvt" + types, to, {from}, [](const Operands& x) { return x[0]; });
      if (to.lowest() <= from.lowest() && to.highest() >= from.highest()) continue;
      set.define("cvt.sat" + types, to, {from},
                 [=](const Operands& x) { return to.clamped(number_of(x[0], from)); });
    }
  }
}

}  // namespace samebits::emulator
