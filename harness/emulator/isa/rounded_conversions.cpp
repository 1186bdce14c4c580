// cvt, with every rounding mode and modifier.
#include <algorithm>
#include <cmath>

#include "harness/core/format.hpp"
#include "harness/emulator/isa/reals.hpp"

namespace samebits::emulator {
namespace {

struct IntegerType : OperandType {
  [[nodiscard]] std::string name() const { return formatted(".{}{}", is_signed ? 's' : 'u', bits); }
  [[nodiscard]] __int128_t highest() const {
    return (__int128_t{1} << (is_signed ? bits - 1 : bits)) - 1;
  }
  [[nodiscard]] __int128_t lowest() const { return is_signed ? -highest() - 1 : 0; }

  [[nodiscard]] __int128_t value(std::uint64_t pattern) const {
    return is_signed ? __int128_t{static_cast<std::int64_t>(pattern)} : pattern;
  }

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

bool is_bf16(const RealType& type) { return type.name == bf16.name; }

/// Saturates. The PTX ISA sends NaN to 0, or to the top bit if either side has 64 bits.
std::uint64_t to_integer(double value, const IntegerType& to, const RealType& from) {
  if (std::isnan(value)) return to.bits == 64 || from.bits == 64 ? 1ULL << (to.bits - 1) : 0;
  return to.clamped(static_cast<__int128_t>(std::clamp(value, -0x1p64, 0x1p64)));
}

void add_integer_and_real(Forms& forms, const IntegerType& integer, const RealType& real) {
  if (is_bf16(real) && integer.bits == 8) return;
  const auto add = [&](const std::string& opcode, OperandType to, OperandType from,
                       const Scalar& scalar) {
    define_scalar(forms, opcode, {to, from}, scalar).oldest_gpu = is_bf16(real) ? 90 : 75;
  };
  for (const auto& [modifier, rounding] : roundings) {
    add(formatted("cvt{}{}{}", modifier, real.name, integer.name()), real.operand(), integer,
        [=](const Operands& x) {
          const bool negative = integer.value(x[0]) < 0;
          return real.rounded(negative, negative ? 0 - x[0] : x[0], 0, rounding);
        });
    for (const bool flushes : {false, true}) {
      if (flushes && real.bits != 32) continue;
      add(formatted("cvt{}i{}{}{}", modifier, flushes ? ".ftz" : "", integer.name(), real.name),
          integer, real.operand(), [=](const Operands& x) {
            const double value = real.value(flushes ? real.flushed(x[0]) : x[0]);
            return to_integer(whole(value, rounding), integer, real);
          });
    }
  }
}

/// .ftz touches only the side that is f32.
void add_real_to_real(Forms& forms, const RealType& to, const RealType& from,
                      const std::string& modifier, Rounding rounding) {
  const bool makes_whole = modifier.ends_with('i');
  const bool has_bf16 = is_bf16(to) || is_bf16(from);
  for (const bool flushes : {false, true}) {
    for (const bool saturates : {false, true}) {
      if ((flushes && to.bits != 32 && from.bits != 32) || (has_bf16 && (flushes || saturates)))
        continue;
      const auto scalar = [=](const Operands& x) {
        const double value = from.value(flushes && from.bits == 32 ? from.flushed(x[0]) : x[0]);
        std::uint64_t result = to.rounded(makes_whole ? whole(value, rounding) : value, rounding);
        if (flushes && to.bits == 32) result = to.flushed(result);
        return saturates ? to.saturated(result) : result;
      };
      Form& form = define_scalar(forms,
                                 formatted("cvt{}{}{}{}{}", modifier, flushes ? ".ftz" : "",
                                           saturates ? ".sat" : "", to.name, from.name),
                                 {to.operand(), from.operand()}, scalar);
      const bool is_in_ampere = from.bits == 32 && rounding <= Rounding::zero;
      if (has_bf16) form.oldest_gpu = is_in_ampere ? 80 : 90;
    }
  }
}

void add_reals(Forms& forms, const RealType& to, const RealType& from) {
  const bool is_same = to.name == from.name;
  if (to.bits == from.bits && !is_same) return;
  if (to.bits >= from.bits) add_real_to_real(forms, to, from, "", Rounding::nearest);
  if (to.bits > from.bits) return;
  for (const auto& [modifier, rounding] : roundings)
    add_real_to_real(forms, to, from, std::string(modifier) + (is_same ? "i" : ""), rounding);
}

/// Two f32 at once; the first goes to the upper half.
void add_packed(Forms& forms, const RealType& to) {
  for (const auto& [modifier, rounding] : std::span(roundings).first(2)) {
    for (const bool rectifies : {false, true}) {
      const auto narrow = [=](std::uint64_t pattern) {
        const std::uint64_t result = to.rounded(f32.value(pattern), rounding);
        return rectifies ? to.rectified(result) : result;
      };
      const std::string head = formatted("cvt{}{}{}", modifier, rectifies ? ".relu" : "", to.name);
      define_scalar(forms, head + "x2.f32", {{32}, {32}, {32}}, [=](const Operands& x) {
        return narrow(x[0]) << 16 | narrow(x[1]);
      }).oldest_gpu = 80;
      if (!rectifies) continue;
      define_scalar(forms, head + ".f32", {{16}, {32}}, [=](const Operands& x) {
        return narrow(x[0]);
      }).oldest_gpu = 80;
    }
  }
}

}  // namespace

void add_rounded_conversions(Forms& forms) {
  for (const RealType& real : {f16, bf16, f32, f64}) {
    for (const IntegerType& integer : integer_types) add_integer_and_real(forms, integer, real);
    for (const RealType& from : {f16, bf16, f32, f64}) add_reals(forms, real, from);
    if (real.bits == 16) add_packed(forms, real);
  }
  for (const IntegerType& to : integer_types) {
    for (const IntegerType& from : integer_types) {
      const std::string types = to.name() + from.name();
      define_scalar(forms, "cvt" + types, {to, from}, [](const Operands& x) { return x[0]; });
      if (to.lowest() <= from.lowest() && to.highest() >= from.highest()) continue;
      define_scalar(forms, "cvt.sat" + types, {to, from},
                    [=](const Operands& x) { return to.clamped(from.value(x[0])); });
    }
  }
}

}  // namespace samebits::emulator
