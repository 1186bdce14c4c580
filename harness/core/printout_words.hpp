// Classifies the words of a printout, for printout.cpp.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace samebits::printout {

inline constexpr std::string_view separators = " \t\n,;";

/// The text with LF line ends, and without lines typed at a prompt, terminal colours, Markdown's
/// backticks, and the typography that web pages and chat programs put in.
std::string plain_text(std::string_view text);

/// The pieces between separators and brackets.
std::vector<std::string_view> words_in(std::string_view text);

/// A number, True, False or an ellipsis.
bool is_value(std::string_view word);
bool is_whole_number(std::string_view word);

/// A number with a decimal point.
bool is_fraction(std::string_view word);

/// The word as Printed holds it. Throws BadInput if it is not a value.
std::string value_word(std::string_view word);

/// Throws BadInput if a word outside brackets starts like a number, so that it may be a value.
void require_no_stray_number(std::string_view text);

/// The length of the dotted Python name that starts the text, or 0.
std::size_t name_length(std::string_view text);

/// The length of the name if the text starts like "tensor(", "Array(" or "np.float32(", or else 0.
std::size_t constructor_length(std::string_view text);

/// The words of a log line's prefix, such as "[rank0]:".
std::vector<std::string_view> words_of_prefix(std::string_view label);

/// How much of the start of `line` repeats those words. A timestamp may have other digits.
std::size_t repeated_prefix_length(std::string_view line,
                                   const std::vector<std::string_view>& prefix);

}  // namespace samebits::printout
