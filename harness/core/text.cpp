#include "harness/core/text.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <bit>
#include <cstddef>
#include <numeric>

#include "harness/core/error.hpp"

namespace samebits {
namespace {

constexpr std::size_t longest_quote = 200;

std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      const std::size_t replaced = diagonal + (letter == b[j - 1] ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({replaced, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

bool is_harmless(std::uint32_t code) {
  const bool control = code < 0x20 || (code >= 0x7F && code < 0xA0);
  const bool direction = (code >= 0x2028 && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
  const bool no_character =
      (code >= 0xD800 && code < 0xE000) || code == 0xFFFE || code == 0xFFFF || code > 0x10FFFF;
  return !control && !direction && !no_character;
}

/// The length of the harmless UTF-8 character that starts the text, or 0 if none does.
std::size_t harmless_length(std::string_view text) {
  const auto lead = static_cast<std::uint8_t>(text[0]);
  const auto length = static_cast<std::size_t>(std::countl_one(lead));
  if (length == 0) return is_harmless(lead) ? 1 : 0;
  if (length == 1 || length > 4 || length > text.size()) return 0;
  std::uint32_t code = lead & (0x7FU >> length);
  for (const char byte : text.substr(1, length - 1)) {
    if (std::countl_one(static_cast<std::uint8_t>(byte)) != 1) return 0;
    code = (code << 6) | (static_cast<std::uint8_t>(byte) & 0x3FU);
  }
  const bool overlong = code < (length == 2 ? 0x80U : 1U << ((5 * length) - 4));
  return !overlong && is_harmless(code) ? length : 0;
}

}  // namespace

std::string lowercase(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  }
  return lower;
}

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view blanks = " \t\r\n";
  const std::size_t first = text.find_first_not_of(blanks);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(blanks) - first + 1);
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  while (true) {
    const std::size_t end = text.find(separator);
    pieces.push_back(text.substr(0, end));
    if (end == std::string_view::npos) return pieces;
    text.remove_prefix(end + 1);
  }
}

std::vector<std::string_view> split_lines(std::string_view text) {
  std::vector<std::string_view> lines;
  for (std::string_view piece : split(text, '\n')) {
    if (piece.ends_with('\r')) piece.remove_suffix(1);
    for (const std::string_view line : split(piece, '\r')) lines.push_back(line);
  }
  return lines;
}

std::vector<std::string> comma_separated(const std::vector<std::string>& lists) {
  std::vector<std::string> items;
  for (const std::string& list : lists) {
    for (const std::string_view item : split(list, ',')) items.emplace_back(trimmed(item));
  }
  return items;
}

std::string grouped(std::uint64_t number) {
  std::string digits = std::to_string(number);
  for (std::size_t end = digits.size(); end > 3; end -= 3) digits.insert(end - 3, 1, ',');
  return digits;
}

std::string counted(std::uint64_t number, std::string_view noun) {
  return formatted("{} {}{}", grouped(number), noun, number == 1 ? "" : "s");
}

std::string printable(std::string_view text) {
  std::string safe;
  while (!text.empty()) {
    const std::size_t length = harmless_length(text);
    if (length == 0) safe += formatted("\\x{:02x}", unsigned{static_cast<std::uint8_t>(text[0])});
    safe += text.substr(0, length);
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return safe;
}

std::string quote(std::string_view text) {
  return formatted("'{}{}'", printable(text.substr(0, longest_quote)),
                   text.size() > longest_quote ? "..." : "");
}

std::string shell_word(std::string_view text) {
  constexpr std::string_view plain = "abcdefghijklmnopqrstuvwxyz0123456789/=.,:+-_@%";
  if (!text.empty() && text[0] != '=' &&
      lowercase(text).find_first_not_of(plain) == std::string::npos) {
    return std::string(text);
  }
  return formatted("'{}'", join(split(text, '\''), "'\\''"));
}

bool matches_glob(std::string_view pattern, std::string_view text) {
  const std::string escaped = join(split(pattern, '['), "[[]");
  const std::string subject(text);
  // fnmatch would stop reading at a NUL.
  return (escaped + subject).find('\0') == std::string::npos &&
         fnmatch(escaped.c_str(), subject.c_str(), FNM_NOESCAPE) == 0;
}

void unknown_word(std::string_view kind, std::string_view word,
                  const std::vector<std::string_view>& choices) {
  if (choices.empty()) throw BadInput("unknown {} {}: there are none", kind, quote(word));
  const std::string typed = lowercase(word.substr(0, longest_quote));
  const auto distance = [&](std::string_view choice) { return edit_distance(typed, choice); };
  const std::string_view nearest = *std::ranges::min_element(choices, {}, distance);
  const bool is_near = 2 * distance(nearest) <= std::max(typed.size(), nearest.size());
  throw BadInput("unknown {} {}{}{}", kind, quote(word),
                 is_near ? formatted("; did you mean {}?", quote(nearest)) : ".",
                 is_near && choices.size() > 16 ? "" : " Choose from: " + join(choices, ", "));
}

}  // namespace samebits
