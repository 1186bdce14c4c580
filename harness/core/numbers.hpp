// Numbers as people type them. Each parser throws BadInput with a message that starts with `what`.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "reference/range.hpp"

namespace samebits {

using reference::Number;

/// Integers are decimal or 0x hexadecimal. Underscores may group digits, and 1e6 is a million.
std::int64_t parse_integer(std::string_view what, std::string_view text);
std::uint64_t parse_unsigned(std::string_view what, std::string_view text);

/// An integer from 1 to `most`.
std::uint64_t parse_count(std::string_view what, std::string_view text, std::uint64_t most);

/// A negative seed is taken modulo 2^64, as PyTorch takes it.
std::uint64_t parse_seed(std::string_view text);

/// Accepts nan and inf: whether they make sense is for the op to say.
double parse_real(std::string_view what, std::string_view text);

/// An integer if Python would read one, and otherwise a real.
Number parse_number(std::string_view what, std::string_view text);

bool parse_flag(std::string_view what, std::string_view text);

/// The items of a list of whole numbers, as people type it or as Python prints it: "2,3", "(2,)",
/// "[2 3]", "torch.Size([2, 3])" or "(np.int64(2), np.int64(3))". `separators` may stand in place
/// of the commas. A list that looks like it has thousands separators, as "1,024" does, is refused.
std::vector<std::string> split_numbers(std::string_view what, std::string_view text,
                                       const std::vector<std::string_view>& separators = {});

/// The integers in several such lists, which a repeated flag gives. An empty list is refused.
std::vector<std::int64_t> parse_integer_lists(std::string_view what,
                                              const std::vector<std::string>& lists);

}  // namespace samebits
