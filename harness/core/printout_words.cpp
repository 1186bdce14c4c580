#include "harness/core/printout_words.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <utility>

#include "harness/core/error.hpp"
#include "harness/core/printout.hpp"
#include "harness/core/text.hpp"

namespace samebits::printout {
namespace {

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

std::string_view without_sign(std::string_view word) {
  return word.substr(word.starts_with('-') || word.starts_with('+') ? 1 : 0);
}

std::vector<std::string_view> pieces_between(std::string_view text, std::string_view marks) {
  std::vector<std::string_view> pieces;
  while (!text.empty()) {
    const std::size_t length = std::min(text.find_first_of(marks), text.size());
    if (length > 0) pieces.push_back(text.substr(0, length));
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return pieces;
}

}  // namespace

std::string plain_text(std::string_view text) {
  constexpr auto replacements =
      std::to_array<std::pair<std::string_view, std::string_view>>({{"\u2212", "-"},
                                                                    {"\u2013", "-"},
                                                                    {"\u2026", "..."},
                                                                    {"\u00A0", " "},
                                                                    {"\uFEFF", ""},
                                                                    {"\u200B", ""},
                                                                    {"`", " "}});
  std::string plain;
  while (!text.empty()) {
    const auto* const found = std::ranges::find_if(
        replacements, [&](const auto& pair) { return text.starts_with(pair.first); });
    if (found != replacements.end()) {
      plain += found->second;
      text.remove_prefix(found->first.size());
    } else if (text.starts_with("\x1B[")) {
      text.remove_prefix(std::min(text.find_first_not_of("0123456789;", 2), text.size() - 1) + 1);
    } else {
      plain += text[0];
      text.remove_prefix(1);
    }
  }
  return join(split_lines(plain), "\n", [](std::string_view line) {
    line = trimmed(line);
    if (line.starts_with(">>>") || line.starts_with("In [")) return std::string_view();
    return line.starts_with("Out[") ? line.substr(line.find(':') + 1) : line;
  });
}

std::vector<std::string_view> words_in(std::string_view text) {
  return pieces_between(text, " \t\n,;[]()");
}

bool is_value(std::string_view word) {
  if (word == ellipsis || lowercase(word) == "true" || lowercase(word) == "false") return true;
  const std::string digits(without_sign(word));
  const char* const end = digits.data() + digits.size();
  double value = 0;
  const auto [stop, error] = std::from_chars(digits.data(), end, value);
  return error == std::errc{} && stop == end && !digits.starts_with('-');
}

bool is_whole_number(std::string_view word) {
  return !word.empty() && std::ranges::all_of(word, is_digit);
}

bool is_fraction(std::string_view word) {
  return word != ellipsis && word.find('.') != std::string_view::npos && is_value(word);
}

std::string value_word(std::string_view word) {
  if (!is_value(word)) throw BadInput("a printed value must be a number, not {}", quote(word));
  if (lowercase(word) == "true") return "1";
  if (lowercase(word) == "false") return "0";
  if (word.size() > 1 && word[0] == '0' && is_digit(word[1])) {
    throw BadInput(
        "the printed value {} has a leading zero. Commas separate values here, so write numbers "
        "with a decimal point and without thousands separators",
        quote(word));
  }
  return std::string(word);
}

void require_no_stray_number(std::string_view text) {
  std::string outside;
  int depth = 0;
  for (const char letter : text) {
    if (letter == '(' || letter == '[') ++depth;
    outside += depth == 0 ? letter : ' ';
    if (letter == ')' || letter == ']') depth = std::max(depth - 1, 0);
  }
  const std::vector<std::string_view> words = words_in(depth == 0 ? outside : text);
  const auto starts_like_number = [](std::string_view word) {
    const std::string_view digits = without_sign(word);
    const std::size_t first = digits.starts_with('.') ? 1 : 0;
    return first < digits.size() && is_digit(digits[first]);
  };
  if (std::ranges::none_of(words, starts_like_number)) return;
  const auto stray = std::ranges::find_if_not(words, is_value);
  throw BadInput("a printed value must be a number, not {}, in {}",
                 quote(stray == words.end() ? text : *stray), quote(text));
}

std::size_t name_length(std::string_view text) {
  const auto is_part = [](char letter) {
    return is_digit(letter) || letter == '_' || letter == '.' || (letter >= 'a' && letter <= 'z') ||
           (letter >= 'A' && letter <= 'Z');
  };
  return static_cast<std::size_t>(std::ranges::find_if_not(text, is_part) - text.begin());
}

std::size_t constructor_length(std::string_view text) {
  const std::size_t length = name_length(text);
  if (length == 0 || !text.substr(length).starts_with('(') || is_digit(text[0])) return 0;
  const std::string name = lowercase(text.substr(0, length));
  const std::string last = name.substr(name.rfind('.') + 1);
  const bool is_scalar_type = last != "float" && find_dtype(last).has_value();
  return is_scalar_type || last.ends_with("tensor") || last.ends_with("array") ? length : 0;
}

std::vector<std::string_view> words_of_prefix(std::string_view label) {
  return pieces_between(label, " \t");
}

std::size_t repeated_prefix_length(std::string_view line,
                                   const std::vector<std::string_view>& prefix) {
  constexpr std::size_t shortest_timestamp = 8;
  std::size_t length = 0;
  for (const std::string_view word : prefix) {
    const std::size_t start = std::min(line.find_first_not_of(" \t", length), line.size());
    const auto alike = [&](char a, char b) {
      const bool is_timestamp =
          word.size() >= shortest_timestamp && std::ranges::count_if(word, is_digit) >= 6;
      return a == b || (is_timestamp && is_digit(a) && is_digit(b));
    };
    // A prefix such as "0" or "[0]" cannot be told from the values of the next line.
    const bool may_be_values = std::ranges::all_of(words_in(word), is_value);
    if (may_be_values || !std::ranges::equal(word, line.substr(start, word.size()), alike)) break;
    length = start + word.size();
  }
  return length;
}

}  // namespace samebits::printout
