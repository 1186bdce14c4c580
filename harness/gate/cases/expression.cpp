#include "harness/gate/cases/expression.hpp"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <utility>

#include "harness/core/error.hpp"
#include "harness/core/text.hpp"
#include "reference/layout.hpp"

namespace samebits {
namespace {

constexpr int deepest_expression = 32;

double as_real(const Number& number) {
  return std::visit([](auto value) { return static_cast<double>(value); }, number);
}

class Evaluator {
 public:
  Evaluator(std::string_view expression, const Variables& variables, bool in_reals)
      : in_reals_(in_reals),
        expression_(expression),
        text_(lowercase(expression)),
        rest_(text_),
        variables_(variables) {}

  Number whole() {
    const Number value = sum(0);
    if (!trimmed(rest_).empty()) fail("has " + quote(trimmed(rest_)) + " where it should end");
    return value;
  }

 private:
  [[noreturn]] void fail(std::string_view problem) const {
    throw BadInput("the size {} {}", quote(expression_), problem);
  }

  /// Consumes and returns the next character if it is one of `marks`. Otherwise returns 0.
  char take_one_of(std::string_view marks) {
    rest_ = trimmed(rest_);
    if (rest_.empty() || marks.find(rest_[0]) == std::string_view::npos) return 0;
    return std::exchange(rest_, rest_.substr(1))[0];
  }

  void expect(std::string_view mark) {
    if (take_one_of(mark) == 0) fail("lacks a " + quote(mark));
  }

  [[nodiscard]] Number apply(char operation, const Number& a, const Number& b) const {
    const auto compute = [&](auto x, auto y, auto remainder) -> decltype(x) {
      if (operation == '+') return x + y;
      if (operation == '-') return x - y;
      if (operation == '*') return x * y;
      if (y == 0) fail("divides by zero");
      return operation == '/' ? x / y : remainder(x, y);
    };
    if (in_reals_ || std::holds_alternative<double>(a) || std::holds_alternative<double>(b))
      return compute(as_real(a), as_real(b), [](double x, double y) { return std::fmod(x, y); });
    const __int128_t exact =
        compute(__int128_t{std::get<std::int64_t>(a)}, std::get<std::int64_t>(b), std::modulus());
    if (exact != static_cast<std::int64_t>(exact)) fail("overflows");
    return static_cast<std::int64_t>(exact);
  }

  Number sum(int depth) {
    Number value = product(depth);
    while (const char operation = take_one_of("+-"))
      value = apply(operation, value, product(depth));
    return value;
  }

  Number product(int depth) {
    Number value = factor(depth);
    while (const char operation = take_one_of("*/%"))
      value = apply(operation, value, factor(depth));
    return value;
  }

  Number factor(int depth) {
    if (depth == deepest_expression) fail(formatted("nests more than {} deep", deepest_expression));
    if (const char sign = take_one_of("+-"))
      return apply('*', std::int64_t{sign == '+' ? 1 : -1}, factor(depth + 1));
    if (take_one_of("(") != 0) {
      const Number value = sum(depth + 1);
      expect(")");
      return value;
    }
    const std::string_view word = take_word();
    if (word == "2" && take_one_of("^") != 0) {
      const std::uint64_t exponent = parse_unsigned("an exponent", take_word());
      if (exponent > 62) fail("overflows");
      return std::int64_t{1} << exponent;
    }
    if (word.empty() || word[0] <= '9') return literal(word);
    return take_one_of("(") != 0 ? function(word, depth + 1) : variable(word);
  }

  std::string_view take_word() {
    rest_ = trimmed(rest_);
    const auto continues = [&](std::size_t at) {
      const char letter = rest_[at];
      const bool is_exponents_sign = at > 0 && rest_[0] <= '9' && rest_[at - 1] == 'e' &&
                                     !rest_.starts_with("0x") && (letter == '-' || letter == '+');
      return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_' ||
             letter == '.' || is_exponents_sign;
    };
    std::size_t length = 0;
    while (length < rest_.size() && continues(length)) ++length;
    return std::exchange(rest_, rest_.substr(length)).substr(0, length);
  }

  /// Reads a number. 1e6 is an integer, and 1.0 and 1e-6 are reals.
  [[nodiscard]] Number literal(std::string_view word) const {
    if (in_reals_ || word.find_first_of(".+-") != std::string_view::npos)
      return parse_real("a number", word);
    return parse_integer("a size", word);
  }

  [[nodiscard]] Number variable(std::string_view name) const {
    if (const auto found = variables_.find(name); found != variables_.end()) return found->second;
    if (name == "inf" || name == "nan") return parse_real("", name);
    if (name == "true" || name == "false") return std::int64_t{name == "true"};
    std::vector<std::string_view> names;
    for (const auto& [known, value] : variables_) names.push_back(known);
    unknown_word("size", name, names);
  }

  Number function(std::string_view name, int depth) {
    const std::vector<std::string_view> names{"min", "max", "ceil_div", "sqrt"};
    if (std::ranges::count(names, name) == 0) unknown_word("function", name, names);
    const Number a = sum(depth);
    if (name == "sqrt") {
      expect(")");
      if (as_real(a) < 0) fail("takes the root of a negative number");
      return std::sqrt(as_real(a));
    }
    expect(",");
    const Number b = sum(depth);
    if (take_one_of(",") != 0) fail("gives a function more than two arguments");
    expect(")");
    const bool is_below = a.index() == b.index() ? a < b : as_real(a) < as_real(b);
    if (name == "min") return is_below ? a : b;
    if (name == "max") return is_below ? b : a;
    if (in_reals_) return std::ceil(as_real(apply('/', a, b)));
    return apply('/', apply('+', a, apply('-', b, std::int64_t{1})), b);
  }

  bool in_reals_;
  std::string_view expression_;
  std::string text_;
  std::string_view rest_;
  const Variables& variables_;
};

}  // namespace

Number evaluate(std::string_view expression, const Variables& variables) {
  return Evaluator(expression, variables, false).whole();
}

double evaluate_real(std::string_view expression, const Variables& variables) {
  return as_real(Evaluator(expression, variables, true).whole());
}

std::int64_t evaluate_integer(std::string_view expression, const Variables& variables) {
  const Number number = evaluate(expression, variables);
  if (const auto* const integer = std::get_if<std::int64_t>(&number)) return *integer;
  const double real = std::get<double>(number);
  if (real == std::trunc(real) && std::fabs(real) < 0x1p63) return static_cast<std::int64_t>(real);
  throw BadInput("a size must be an integer, not {}", quote(expression));
}

std::int64_t evaluate_size(std::string_view expression, std::int64_t cap) {
  // "0x3" is a shape that someone meant as [0, 3], not a hexadecimal 3.
  if (expression.find('(') == std::string_view::npos &&
      expression.find_first_of("xX,") != std::string_view::npos)
    throw BadInput("{} is not one size: write a shape as a list, such as [2, 3]",
                   quote(expression));
  constexpr auto block = static_cast<std::int64_t>(reference::block_threads);
  // A cap that is out of range is refused where it is used.
  const std::int64_t wave = block * std::clamp<std::int64_t>(cap, -(1LL << 54), 1LL << 54);
  return evaluate_integer(expression, {{"block", block}, {"wave", wave}});
}

}  // namespace samebits
