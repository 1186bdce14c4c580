// The common floating-point instructions, which keep subnormals and round to nearest.
#include <cmath>

#include "harness/emulator/isa/lanewise.hpp"
#include "reference/floats.hpp"

namespace samebits::emulator {
namespace {

using reference::settled;

template <class T>
void add_arithmetic(Forms& forms) {
  const std::string type = suffix<T>();
  define(forms, "add.rn" + type, [](T a, T b) { return settled(a + b); });
  define(forms, "sub.rn" + type, [](T a, T b) { return settled(a - b); });
  define(forms, "mul.rn" + type, [](T a, T b) { return settled(a * b); });
  define(forms, "div.rn" + type, [](T a, T b) { return settled(a / b); });
  define(forms, "fma.rn" + type, [](T a, T b, T c) { return settled(std::fma(a, b, c)); });
  define(forms, "sqrt.rn" + type, [](T a) { return settled(std::sqrt(a)); });
  define(forms, "neg" + type, [](T a) { return settled(-a); });
  define(forms, "abs" + type, [](T a) { return settled(std::fabs(a)); });

  // ptxas may fuse these, which `samebits lint` reports.
  for (const char* name : {"add", "sub", "mul"}) alias(forms, name + type, name + (".rn" + type));
}

/// The comparisons that end in `u` are true when either side is NaN.
template <class T>
void add_comparisons(Forms& forms) {
  const std::string type = suffix<T>();
  define(forms, "setp.eq" + type, [](T a, T b) { return a == b; });
  define(forms, "setp.ne" + type, [](T a, T b) { return a < b || a > b; });
  define(forms, "setp.lt" + type, [](T a, T b) { return a < b; });
  define(forms, "setp.le" + type, [](T a, T b) { return a <= b; });
  define(forms, "setp.gt" + type, [](T a, T b) { return a > b; });
  define(forms, "setp.ge" + type, [](T a, T b) { return a >= b; });
  define(forms, "setp.equ" + type, [](T a, T b) { return !(a < b) && !(a > b); });
  define(forms, "setp.neu" + type, [](T a, T b) { return a != b; });
  define(forms, "setp.ltu" + type, [](T a, T b) { return !(a >= b); });
  define(forms, "setp.leu" + type, [](T a, T b) { return !(a > b); });
  define(forms, "setp.gtu" + type, [](T a, T b) { return !(a <= b); });
  define(forms, "setp.geu" + type, [](T a, T b) { return !(a < b); });
  define(forms, "setp.nan" + type, [](T a, T b) { return std::isunordered(a, b); });
  define(forms, "setp.num" + type, [](T a, T b) { return !std::isunordered(a, b); });
}

}  // namespace

void add_float_forms(Forms& forms) {
  add_arithmetic<float>(forms);
  add_arithmetic<double>(forms);
  add_comparisons<float>(forms);
  add_comparisons<double>(forms);
}

}  // namespace samebits::emulator
