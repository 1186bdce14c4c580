#include "harness/gate/cases/expression.hpp"

#include <algorithm>
#include <bit>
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

bool is_below(const Number& a, const Number& b) {
  return a.index() == b.index() ? a < b : as_real(a) < as_real(b);
}

bool is_true(const Number& number) { return as_real(number) != 0; }

bool is_in_a_name(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_';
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
    const Number value = conditional(0);
    if (!trimmed(rest_).empty()) fail("has " + quote(trimmed(rest_)) + " where it should end");
    return value;
  }

 private:
  [[noreturn]] void fail(std::string_view problem) const {
    throw BadInput("the size {} {}", quote(expression_), problem);
  }

  /// As in C, what a branch that is not taken would compute does not matter.
  [[nodiscard]] std::int64_t undefined(std::string_view problem) const {
    if (is_taken_) fail(problem);
    return 0;
  }

  /// Consumes `mark` if it comes next.
  bool take(std::string_view mark) {
    rest_ = trimmed(rest_);
    if (!rest_.starts_with(mark)) return false;
    rest_.remove_prefix(mark.size());
    return true;
  }

  /// Consumes and returns the next character if it is one of `marks`. Otherwise returns 0.
  char take_one_of(std::string_view marks) {
    rest_ = trimmed(rest_);
    if (rest_.empty() || marks.find(rest_[0]) == std::string_view::npos) return 0;
    return std::exchange(rest_, rest_.substr(1))[0];
  }

  void expect(std::string_view mark) {
    if (!take(mark)) fail("lacks a " + quote(mark));
  }

  [[nodiscard]] Number apply(char operation, const Number& a, const Number& b) const {
    const auto compute = [&](auto x, auto y, auto remainder) -> decltype(x) {
      if (operation == '+') return x + y;
      if (operation == '-') return x - y;
      if (operation == '*') return x * y;
      if (y == 0) return static_cast<decltype(x)>(undefined("divides by zero"));
      return operation == '/' ? x / y : remainder(x, y);
    };
    if (in_reals_ || std::holds_alternative<double>(a) || std::holds_alternative<double>(b))
      return compute(as_real(a), as_real(b), [](double x, double y) { return std::fmod(x, y); });
    const __int128_t exact =
        compute(__int128_t{std::get<std::int64_t>(a)}, std::get<std::int64_t>(b), std::modulus());
    if (exact != static_cast<std::int64_t>(exact)) return undefined("overflows");
    return static_cast<std::int64_t>(exact);
  }

  Number branch(bool is_chosen, Number (Evaluator::*part)(int), int depth) {
    const bool was_taken = std::exchange(is_taken_, is_taken_ && is_chosen);
    const Number value = (this->*part)(depth);
    is_taken_ = was_taken;
    return value;
  }

  Number conditional(int depth) {
    const Number condition = disjunction(depth);
    if (!take("?")) return condition;
    const Number if_true = branch(is_true(condition), &Evaluator::conditional, depth + 1);
    expect(":");
    const Number if_false = branch(!is_true(condition), &Evaluator::conditional, depth + 1);
    return is_true(condition) ? if_true : if_false;
  }

  Number disjunction(int depth) {
    Number value = conjunction(depth);
    while (take("||")) {
      const Number other = branch(!is_true(value), &Evaluator::conjunction, depth);
      value = std::int64_t{is_true(value) || is_true(other)};
    }
    return value;
  }

  Number conjunction(int depth) {
    Number value = comparison(depth);
    while (take("&&")) {
      const Number other = branch(is_true(value), &Evaluator::comparison, depth);
      value = std::int64_t{is_true(value) && is_true(other)};
    }
    return value;
  }

  /// Comparisons do not chain, since C and Python read `1 < n < 9` differently.
  Number comparison(int depth) {
    const Number a = sum(depth);
    for (const std::string_view mark : {"==", "!=", "<=", ">=", "<", ">"}) {
      if (!take(mark)) continue;
      const Number b = sum(depth);
      const bool is_equal = a.index() == b.index() ? a == b : as_real(a) == as_real(b);
      if (mark == "!=") return std::int64_t{!is_equal};
      return std::int64_t{(mark.ends_with('=') && is_equal) || (mark[0] == '<' && is_below(a, b)) ||
                          (mark[0] == '>' && is_below(b, a))};
    }
    return a;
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
    if (take("!")) return std::int64_t{!is_true(factor(depth + 1))};
    if (take("(")) {
      const Number value = conditional(depth + 1);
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
      return is_in_a_name(letter) || letter == '.' || is_exponents_sign;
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
    const std::vector<std::string_view> names{"min", "max", "ceil_div", "sqrt", "next_power_of_2"};
    if (std::ranges::count(names, name) == 0) unknown_word("function", name, names);
    const Number a = conditional(depth);
    if (name == "sqrt") {
      expect(")");
      if (as_real(a) < 0) return undefined("takes the root of a negative number");
      return std::sqrt(as_real(a));
    }
    if (name == "next_power_of_2") {
      expect(")");
      if (!(as_real(a) <= 0x1p53)) return undefined("overflows");
      const auto least = static_cast<std::uint64_t>(std::ceil(std::max(as_real(a), 1.0)));
      return static_cast<std::int64_t>(std::bit_ceil(least));
    }
    expect(",");
    const Number b = conditional(depth);
    if (take(",")) fail("gives a function more than two arguments");
    expect(")");
    if (name == "min") return is_below(a, b) ? a : b;
    if (name == "max") return is_below(a, b) ? b : a;
    if (in_reals_) return std::ceil(as_real(apply('/', a, b)));
    return apply('/', apply('+', a, apply('-', b, std::int64_t{1})), b);
  }

  bool in_reals_;
  bool is_taken_ = true;  ///< false inside a branch that a condition has ruled out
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

bool mentions(std::string_view expression, std::string_view variable) {
  std::string words = lowercase(expression);
  std::ranges::replace_if(words, std::not_fn(is_in_a_name), ' ');
  return std::ranges::count(split(words, ' '), variable) > 0;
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
