// Floating-point instructions in every type, rounding mode and treatment of subnormals.
#include <cmath>

#include "harness/core/format.hpp"
#include "harness/emulator/isa/reals.hpp"

namespace samebits::emulator {
namespace {

using Clamp = std::uint64_t (RealType::*)(std::uint64_t) const;

/// Defines the variants of an instruction for one type.
class RealVariants {
 public:
  RealVariants(Forms& forms, const RealType& type) : forms_(forms), type_(type) {}

  [[nodiscard]] bool can_flush() const { return type_.bits < 64 && type_.name != bf16.name; }

  /// HEAD{.ftz}TAIL.TYPE, and the same on pairs.
  void define(const std::string& head, const std::string& tail, std::size_t sources,
              const Scalar& scalar, unsigned oldest_gpu = 75, Clamp clamp = nullptr) const {
    for (const bool flushes : {false, true}) {
      if (flushes && !can_flush()) continue;
      const Scalar whole = [scalar, flushes, clamp, type = type_](const Operands& operands) {
        std::uint64_t result = scalar(flushes ? flushed(type, operands) : operands);
        if (flushes) result = type.flushed(result);
        return clamp != nullptr ? (type.*clamp)(result) : result;
      };
      const std::string opcode =
          formatted("{}{}{}{}", head, flushes ? ".ftz" : "", tail, type_.name);
      add(opcode, std::vector(sources + 1, type_.operand()), whole, oldest_gpu);
      if (type_.bits == 16)
        add(opcode + "x2", std::vector(sources + 1, OperandType{32}), on_both_halves(whole),
            oldest_gpu);
    }
  }

  void add(const std::string& opcode, std::vector<OperandType> types, const Scalar& scalar,
           unsigned oldest_gpu) const {
    define_scalar(forms_, opcode, std::move(types), scalar).oldest_gpu = oldest_gpu;
  }

  static Operands flushed(const RealType& type, Operands operands) {
    for (std::uint64_t& operand : operands) operand = type.flushed(operand);
    return operands;
  }

 private:
  Forms& forms_;
  RealType type_;
};

struct Operation {
  std::string_view name;
  std::size_t sources;
  Arithmetic arithmetic;
  bool is_basic;  ///< it can saturate, and the 16-bit types have it
};

constexpr auto operations = std::to_array<Operation>({
    {"add", 2, [](double a, double b, double) { return a + b; }, true},
    {"sub", 2, [](double a, double b, double) { return a - b; }, true},
    {"mul", 2, [](double a, double b, double) { return a * b; }, true},
    {"fma", 3, [](double a, double b, double c) { return std::fma(a, b, c); }, true},
    {"mad", 3, [](double a, double b, double c) { return std::fma(a, b, c); }, false},
    {"div", 2, [](double a, double b, double) { return a / b; }, false},
    {"rcp", 1, [](double a, double, double) { return 1 / a; }, false},
    {"sqrt", 1, [](double a, double, double) { return std::sqrt(a); }, false},
});

void add_operation(Forms& forms, const RealType& type, const Operation& operation) {
  const RealVariants variants(forms, type);
  const bool is_fma = operation.name == "fma";
  const unsigned oldest_gpu = type.name != bf16.name ? 75 : (is_fma ? 80 : 90);
  for (const auto& [modifier, rounding] : roundings) {
    if (type.bits == 16 && (rounding != Rounding::nearest || !operation.is_basic)) return;
    const Scalar scalar = [type, rounding, arithmetic = operation.arithmetic](const Operands& x) {
      return calculate(arithmetic, type, rounding, x);
    };
    std::vector heads{std::string(operation.name) + std::string(modifier)};
    // ptxas may fuse these, which `samebits lint` reports.
    if (rounding == Rounding::nearest && operation.is_basic && !is_fma)
      heads.emplace_back(operation.name);
    for (const std::string& head : heads) {
      variants.define(head, "", operation.sources, scalar, oldest_gpu);
      if (operation.is_basic && variants.can_flush())
        variants.define(head, ".sat", operation.sources, scalar, oldest_gpu, &RealType::saturated);
      if (is_fma && type.bits == 16)
        variants.define(head, ".relu", operation.sources, scalar, 80, &RealType::rectified);
    }
  }
}

/// A number beats a NaN, unless the NaN is asked for, and -0 is below +0.
std::uint64_t extreme(const RealType& type, const Operands& x, bool is_max, bool keeps_nan) {
  const double a = type.value(x[0]);
  const double b = type.value(x[1]);
  if (keeps_nan ? std::isunordered(a, b) : std::isnan(a) && std::isnan(b))
    return type.rounded(a + b);
  if (std::isunordered(a, b)) return std::isnan(a) ? x[1] : x[0];
  const bool is_above = a == b ? !std::signbit(a) : a > b;
  return is_above == is_max ? x[0] : x[1];
}

void add_selections(Forms& forms, const RealType& type) {
  const RealVariants variants(forms, type);
  const unsigned oldest_gpu = type.name == bf16.name ? 80 : 75;
  variants.define(
      "neg", "", 1, [type](const Operands& x) { return type.rounded(-type.value(x[0])); },
      oldest_gpu);
  variants.define(
      "abs", "", 1, [type](const Operands& x) { return type.rounded(std::fabs(type.value(x[0]))); },
      oldest_gpu);
  for (const bool is_max : {false, true}) {
    for (const bool keeps_nan : {false, true}) {
      if (keeps_nan && type.bits == 64) continue;
      variants.define(
          is_max ? "max" : "min", keeps_nan ? ".NaN" : "", 2,
          [=](const Operands& x) { return extreme(type, x, is_max, keeps_nan); },
          keeps_nan || type.bits == 16 ? 80 : 75);
    }
  }
}

// A comparison is the set of relations for which it holds.
constexpr unsigned is_less = 1;
constexpr unsigned is_equal = 2;
constexpr unsigned is_greater = 4;
constexpr unsigned is_unordered = 8;
constexpr std::array<std::string_view, 15> comparisons{
    "", "lt", "eq", "le", "gt", "ne", "ge", "num", "nan", "ltu", "equ", "leu", "gtu", "neu", "geu"};

unsigned relation(double a, double b) {
  if (std::isunordered(a, b)) return is_unordered;
  if (a == b) return is_equal;
  return a < b ? is_less : is_greater;
}

/// `setp` gives a predicate, and `set` all ones or 1.0.
void add_comparison(Forms& forms, const RealType& type, unsigned holds, bool flushes) {
  const RealVariants variants(forms, type);
  const auto giving = [=](std::uint64_t truth, unsigned shift = 0) -> Scalar {
    return [=](Operands x) {
      for (std::uint64_t& operand : x) operand >>= shift;
      if (flushes) x = RealVariants::flushed(type, x);
      return (relation(type.value(x[0]), type.value(x[1])) & holds) != 0 ? truth : 0;
    };
  };
  const std::string how = "." + std::string(comparisons.at(holds)) + (flushes ? ".ftz" : "");
  const std::string name(type.name);
  const auto add = [&](const std::string& opcode, unsigned result_bits, unsigned source_bits,
                       const Scalar& scalar) {
    variants.add(opcode, {{result_bits}, {source_bits}, {source_bits}}, scalar,
                 type.name == bf16.name ? 90 : 75);
  };
  add("setp" + how + name, 1, type.bits, giving(1));
  for (const char* integer : {".u32", ".s32"})
    add(formatted("set{}{}{}", how, integer, name), 32, type.bits, giving(0xFFFFFFFF));
  if (type.bits > 16) {
    add("set" + how + ".f32" + name, 32, type.bits, giving(f32.rounded(1.0)));
    return;
  }
  if (type.name == f16.name) add("set" + how + name + name, 16, 16, giving(type.rounded(1.0)));
  const std::string pair = name + "x2";
  add("setp" + how + pair, 1, 32, giving(1));
  add("setp" + how + pair + " second", 1, 32, giving(1, 16));
  add("set" + how + pair + pair, 32, 32, on_both_halves(giving(type.rounded(1.0))));
  add("set" + how + ".u32" + pair, 32, 32, on_both_halves(giving(0xFFFF)));
}

void add_tests(Forms& forms, const RealType& type) {
  const std::string name(type.name);
  define_scalar(forms, "copysign" + name, std::vector(3, type.operand()),
                [type](const Operands& x) { return (x[0] & type.sign()) | (x[1] & ~type.sign()); });
  // Each test is a range of magnitudes. Zeros count as normal.
  const auto test = [&](const char* what, std::uint64_t from, std::uint64_t below, bool or_zero) {
    define_scalar(forms, "testp." + (what + name), {predicate, type.operand()},
                  [=](const Operands& x) {
                    const std::uint64_t magnitude = x[0] & ~type.sign();
                    return (magnitude >= from && magnitude < below) || (or_zero && magnitude == 0);
                  });
  };
  test("finite", 0, type.infinity(), false);
  test("infinite", type.infinity(), type.infinity() + 1, false);
  test("number", 0, type.infinity() + 1, false);
  test("notanumber", type.infinity() + 1, type.sign(), false);
  test("normal", type.smallest_normal(), type.infinity(), true);
  test("subnormal", 1, type.smallest_normal(), false);
}

}  // namespace

void add_real_instructions(Forms& forms) {
  for (const RealType& type : {f16, bf16, f32, f64}) {
    for (const Operation& operation : operations) add_operation(forms, type, operation);
    add_selections(forms, type);
    for (unsigned holds = 1; holds < comparisons.size(); ++holds) {
      add_comparison(forms, type, holds, false);
      if (RealVariants(forms, type).can_flush()) add_comparison(forms, type, holds, true);
    }
    if (type.bits > 16) add_tests(forms, type);
  }
}

}  // namespace samebits::emulator
