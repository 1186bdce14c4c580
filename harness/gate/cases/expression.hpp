// Expressions in suites: C's arithmetic, comparisons and conditionals, 2^N, and a few functions.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "harness/core/numbers.hpp"

namespace samebits {

/// The values of variables, by their names in lower case.
using Variables = std::map<std::string, Number, std::less<>>;

/// As in C, an operation gives a real if either operand is real. Throws BadInput if the expression
/// cannot be read, overflows or divides by zero.
Number evaluate(std::string_view expression, const Variables& variables);

/// Evaluates every operation in floating point, so 1 / 4 is 0.25.
double evaluate_real(std::string_view expression, const Variables& variables);

/// Throws BadInput unless the result is a whole number.
std::int64_t evaluate_integer(std::string_view expression, const Variables& variables);

/// Whether the expression names the variable, even in a branch that is not taken.
bool mentions(std::string_view expression, std::string_view variable);

/// Evaluates a size such as "4*wave+1". `block` is 256, and `wave` is 256 x cap.
std::int64_t evaluate_size(std::string_view expression, std::int64_t cap);

}  // namespace samebits
