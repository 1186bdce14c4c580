// Splits, joins and matches text, and makes users' text safe to print.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace samebits {

std::string lowercase(std::string_view text);
std::string_view trimmed(std::string_view text);

/// Empty pieces are kept, so the empty text gives one empty piece.
std::vector<std::string_view> split(std::string_view text, char separator);

/// A line may end in LF, CRLF or CR. As in split(), empty lines are kept.
std::vector<std::string_view> split_lines(std::string_view text);

/// The items of several lists of words such as "a, b", trimmed. For numbers, see numbers.hpp.
std::vector<std::string> comma_separated(const std::vector<std::string>& lists);

/// Joins what `describe` makes of each item.
template <class Items, class Describe>
std::string join(const Items& items, std::string_view separator, Describe describe) {
  std::string text;
  std::string_view before;
  for (const auto& item : items) {
    text.append(before).append(describe(item));
    before = separator;
  }
  return text;
}

template <class Items>
std::string join(const Items& items, std::string_view separator) {
  return join(items, separator, [](std::string_view item) { return item; });
}

/// 1234567 as "1,234,567".
std::string grouped(std::uint64_t number);

/// "1 case", "2,000 cases".
std::string counted(std::uint64_t number, std::string_view noun);

/// Writes control characters, direction overrides and broken UTF-8 as \xNN, so that the text can
/// neither steer a terminal nor spoil an XML file.
std::string printable(std::string_view text);

/// A user's word inside a message: printable, in quotes, and shortened if it is very long.
std::string quote(std::string_view text);

/// The text as one word of a POSIX shell command.
std::string shell_word(std::string_view text);

/// In the pattern, `*` matches any run of characters and `?` any one. Nothing else is special.
bool matches_glob(std::string_view pattern, std::string_view text);

/// Throws BadInput, naming the choice that is nearest to `word`.
[[noreturn]] void unknown_word(std::string_view kind, std::string_view word,
                               const std::vector<std::string_view>& choices);

}  // namespace samebits
