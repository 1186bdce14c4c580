#include "harness/core/numbers.hpp"

#include <charconv>
#include <cmath>
#include <limits>
#include <optional>
#include <string>

#include "harness/core/error.hpp"
#include "harness/core/text.hpp"

namespace samebits {
namespace {

constexpr std::uint64_t two_to_63 = std::uint64_t{1} << 63;

std::string_view comma_advice(std::string_view text) {
  return text.find(',') == std::string_view::npos ? "" : ": write one number, without commas";
}

/// A number's text, taken apart.
struct Numeral {
  bool negative = false;
  std::string digits;

  explicit Numeral(std::string_view text) : digits(lowercase(trimmed(text))) {
    std::erase(digits, '_');
    negative = digits.starts_with('-');
    if (negative || digits.starts_with('+')) digits.erase(0, 1);
  }

  [[nodiscard]] bool is_hexadecimal() const { return digits.starts_with("0x"); }

  [[nodiscard]] bool is_integer() const {
    const std::size_t prefix = is_hexadecimal() ? 2 : 0;
    const char* const alphabet = is_hexadecimal() ? "0123456789abcdef" : "0123456789";
    return digits.size() > prefix &&
           digits.find_first_not_of(alphabet, prefix) == std::string::npos;
  }

  template <class T, class... Base>
  [[nodiscard]] std::optional<T> read(std::size_t skip, Base... base) const {
    T value{};
    const char* const end = digits.data() + digits.size();
    const auto [stop, error] = std::from_chars(digits.data() + skip, end, value, base...);
    if (error != std::errc{} || stop != end || digits.starts_with('-')) return std::nullopt;
    return value;
  }

  /// Throws unless this is a whole number from -max_below to max_above.
  [[nodiscard]] std::uint64_t twos_complement(std::string_view what, std::string_view text,
                                              std::uint64_t max_below,
                                              std::uint64_t max_above) const {
    std::optional<std::uint64_t> magnitude;
    if (is_integer()) {
      magnitude = is_hexadecimal() ? read<std::uint64_t>(2, 16) : read<std::uint64_t>(0, 10);
    } else {
      // From 2^53 on, a double may no longer be the number that was typed.
      const std::optional<double> real = read<double>(0);
      if (!real || *real != std::trunc(*real) || *real >= 0x1p53) {
        throw BadInput("{} must be a whole number in digits, not {}{}", what, quote(text),
                       comma_advice(text));
      }
      magnitude = static_cast<std::uint64_t>(*real);
    }
    if (!magnitude || *magnitude > (negative ? max_below : max_above)) {
      throw BadInput("{} {} is out of range: it must be from {}{} to {}", what, quote(text),
                     max_below == 0 ? "" : "-", max_below, max_above);
    }
    return negative ? 0 - *magnitude : *magnitude;
  }
};

}  // namespace

std::int64_t parse_integer(std::string_view what, std::string_view text) {
  return static_cast<std::int64_t>(
      Numeral(text).twos_complement(what, text, two_to_63, two_to_63 - 1));
}

std::uint64_t parse_unsigned(std::string_view what, std::string_view text) {
  return Numeral(text).twos_complement(what, text, 0, std::numeric_limits<std::uint64_t>::max());
}

std::uint64_t parse_count(std::string_view what, std::string_view text, std::uint64_t most) {
  const std::int64_t count = parse_integer(what, text);
  if (count < 1 || static_cast<std::uint64_t>(count) > most) {
    throw BadInput("{} must be from 1 to {}, not {}", what, most, count);
  }
  return static_cast<std::uint64_t>(count);
}

std::uint64_t parse_seed(std::string_view text) {
  return Numeral(text).twos_complement("seed", text, two_to_63,
                                       std::numeric_limits<std::uint64_t>::max());
}

double parse_real(std::string_view what, std::string_view text) {
  const Numeral numeral(text);
  const std::optional<double> magnitude = numeral.read<double>(0);
  if (!magnitude) {
    throw BadInput("{} must be a number that fits in f64, not {}{}", what, quote(text),
                   comma_advice(text));
  }
  return numeral.negative ? -*magnitude : *magnitude;
}

Number parse_number(std::string_view what, std::string_view text) {
  if (Numeral(text).is_integer()) return parse_integer(what, text);
  return parse_real(what, text);
}

bool parse_flag(std::string_view what, std::string_view text) {
  const std::string word = lowercase(trimmed(text));
  if (word == "true" || word == "yes" || word == "1") return true;
  if (word == "false" || word == "no" || word == "0") return false;
  throw BadInput("{} must be true or false, not {}", what, quote(text));
}

}  // namespace samebits
