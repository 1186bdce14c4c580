#include "harness/emulator/ptxas/folding.hpp"

#include <cmath>

#include "harness/emulator/isa/floats.hpp"
#include "harness/emulator/ptxas/statements.hpp"

namespace samebits::emulator {
namespace {

double nearest_float(double x) { return f32.value(f32.rounded(x)); }

/// Around the units, ptxas scales an argument or a result that is subnormal, and it folds each of
/// those steps by itself.
double exact_function(std::string_view name, double x, bool flushes) {
  if (name == "rcp") return 1 / x;
  if (name == "sqrt") return std::sqrt(x);
  if (name == "rsqrt") return 1 / std::sqrt(x);
  if (name == "sin") return std::sin(x);
  if (name == "cos") return std::cos(x);
  if (name == "lg2") return x < 0x1p-126 ? nearest_float(std::log2(x * 0x1p24)) - 24 : std::log2(x);
  if (flushes || !(x < -126)) return std::exp2(x);
  const double root = nearest_float(std::exp2(x / 2));
  return root * root;
}

/// ptxas leaves a NaN and the logarithm of zero to the unit.
std::optional<std::uint64_t> folded_function(const Opcode& opcode, std::uint64_t argument) {
  const bool flushes = opcode.has_modifier({"ftz"}) || opcode.is_one_of({"sin", "cos"});
  const auto flushed = [&](std::uint64_t bits) { return flushes ? f32.flushed(bits) : bits; };
  const double exact = exact_function(opcode.mnemonic, f32.value(flushed(argument)), flushes);
  if (std::isnan(exact) || (opcode.mnemonic == "lg2" && exact == -HUGE_VAL)) return std::nullopt;
  return flushed(f32.rounded(exact));
}

/// ptxas leaves fma, exact division, directed rounding, 16-bit arithmetic and pairs to the GPU.
bool is_always_folded(const Opcode& opcode) {
  if (opcode.has_modifier({"rz", "rm", "rp", "cc"})) return false;
  if (opcode.is_one_of({"mov", "cvt"})) return !opcode.has_type({"f16x2", "bf16x2"});
  return opcode.is_one_of({"add", "sub", "mul", "neg", "abs", "min", "max", "setp", "and", "or",
                           "xor", "not", "shl", "shr"}) &&
         !opcode.has_type({"f16", "f16x2", "bf16", "bf16x2", "f32x2"});
}

std::uint64_t extended(std::uint64_t bits, OperandType type) {
  const unsigned spare = 64 - type.bits;
  if (!type.is_signed) return bits << spare >> spare;
  return static_cast<std::uint64_t>(static_cast<std::int64_t>(bits << spare) >> spare);
}

}  // namespace

std::optional<std::uint64_t> literal_bits(const Statement& statement, const Term& term) {
  const std::vector<std::string_view>& types = statement.opcode->types;
  const std::string_view type = types.empty() ? "" : types.back();
  if (term.kind == Term::Kind::integer) return type == "pred" && term.value != 0 ? 1 : term.value;
  if (term.kind == Term::Kind::f32)
    return type == "f64" ? f64.rounded(f32.value(term.value)) : term.value;
  if (term.kind == Term::Kind::f64)
    return type.ends_with("32") ? f32.rounded(f64.value(term.value)) : term.value;
  return std::nullopt;
}

std::optional<std::uint64_t> folded(const Statement& statement, std::size_t position,
                                    const std::vector<std::uint64_t>& sources) {
  const Opcode& opcode = *statement.opcode;
  const unsigned half = opcode.has_type({"b64"}) ? 32 : 16;
  if (moves_halves(statement, 0)) return extended(sources.back() >> (half * position), {half});
  if (moves_halves(statement, 1))
    return extended(sources[0], {half}) | (extended(sources[1], {half}) << half);
  if (!has_shape(statement, sources.size())) return std::nullopt;
  if (is_foldable_function(statement)) return folded_function(opcode, extended(sources[0], b32));
  if (!is_always_folded(opcode)) return std::nullopt;
  const InstructionDef* def = instruction_set().find(opcode.spelling());
  if (def == nullptr || def->scalars.size() != 1 || def->sources.size() != sources.size())
    return std::nullopt;
  Operands operands{};
  for (std::size_t i = 0; i < sources.size(); ++i)
    operands.at(i) = extended(sources[i], def->sources[i]);
  return extended(def->scalars[0](operands), def->results[0]);
}

}  // namespace samebits::emulator
