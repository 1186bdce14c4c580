// Loops for the common floating-point instructions, which round to nearest.
#include "reference/floats.hpp"

#include <cmath>

#include "harness/emulator/isa/fast/loops.hpp"

namespace samebits::emulator {
namespace {

using reference::settled;

template <class T>
void speed_up_arithmetic(InstructionSet& set) {
  constexpr std::string_view type = type_name<T>;
  set.speed_up({"add|add.rn", type}, vectorized([](T a, T b) { return settled(a + b); }));
  set.speed_up({"sub|sub.rn", type}, vectorized([](T a, T b) { return settled(a - b); }));
  set.speed_up({"mul|mul.rn", type}, vectorized([](T a, T b) { return settled(a * b); }));
  set.speed_up({"div.rn", type}, vectorized([](T a, T b) { return settled(a / b); }));
  set.speed_up({"fma.rn", type},
               vectorized([](T a, T b, T c) { return settled(std::fma(a, b, c)); }));
  set.speed_up({"sqrt.rn", type}, vectorized([](T a) { return settled(std::sqrt(a)); }));
  set.speed_up({"neg", type}, vectorized([](T a) { return settled(-a); }));
  set.speed_up({"abs", type}, vectorized([](T a) { return settled(std::fabs(a)); }));
}

/// The comparisons that end in `u` are true when either side is NaN.
template <class T>
void speed_up_comparisons(InstructionSet& set) {
  constexpr std::string_view type = type_name<T>;
  set.speed_up({"setp.eq", type}, vectorized([](T a, T b) { return a == b; }));
  set.speed_up({"setp.ne", type}, vectorized([](T a, T b) { return a < b || a > b; }));
  set.speed_up({"setp.lt", type}, vectorized([](T a, T b) { return a < b; }));
  set.speed_up({"setp.le", type}, vectorized([](T a, T b) { return a <= b; }));
  set.speed_up({"setp.gt", type}, vectorized([](T a, T b) { return a > b; }));
  set.speed_up({"setp.ge", type}, vectorized([](T a, T b) { return a >= b; }));
  set.speed_up({"setp.equ", type}, vectorized([](T a, T b) { return !(a < b) && !(a > b); }));
  set.speed_up({"setp.neu", type}, vectorized([](T a, T b) { return a != b; }));
  set.speed_up({"setp.ltu", type}, vectorized([](T a, T b) { return !(a >= b); }));
  set.speed_up({"setp.leu", type}, vectorized([](T a, T b) { return !(a > b); }));
  set.speed_up({"setp.gtu", type}, vectorized([](T a, T b) { return !(a <= b); }));
  set.speed_up({"setp.geu", type}, vectorized([](T a, T b) { return !(a < b); }));
  set.speed_up({"setp.nan", type}, vectorized([](T a, T b) { return std::isunordered(a, b); }));
  set.speed_up({"setp.num", type}, vectorized([](T a, T b) { return !std::isunordered(a, b); }));
}

}  // namespace

void speed_up_floats(InstructionSet& set) {
  speed_up_arithmetic<float>(set);
  speed_up_arithmetic<double>(set);
  speed_up_comparisons<float>(set);
  speed_up_comparisons<double>(set);
}

}  // namespace samebits::emulator
