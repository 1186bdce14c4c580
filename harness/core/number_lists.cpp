// The part of numbers.hpp that reads lists.
#include <algorithm>
#include <array>

#include "harness/core/error.hpp"
#include "harness/core/numbers.hpp"
#include "harness/core/text.hpp"

namespace samebits {
namespace {

/// Whether `name(...)` prints its own contents. `range(0, 8)`, for one, does not.
bool is_container_name(std::string_view name) {
  constexpr std::array<std::string_view, 11> known{"",       "size",   "shape", "tensorshape",
                                                   "tensor", "array",  "int32", "int64",
                                                   "uint32", "uint64", "intp"};
  const std::string last = lowercase(trimmed(name.substr(name.rfind('.') + 1)));
  return name.find(',') == std::string_view::npos && std::ranges::count(known, last) > 0;
}

/// Takes off the label, the names and the brackets around "shape=torch.Size([2, 3])".
std::string_view list_contents(std::string_view text) {
  text = trimmed(text);
  if (text.starts_with("shape=")) text.remove_prefix(text.find('=') + 1);
  const std::size_t open = text.find('(');
  if (open != std::string_view::npos && text.ends_with(')') &&
      is_container_name(text.substr(0, open))) {
    text = trimmed(text.substr(open + 1, text.size() - open - 2));
    // Keyword arguments may follow the list, as in "tensor([0, 4], device='cuda:0')".
    const std::size_t close = text.find(']');
    if (close != std::string_view::npos && text.find('=', close) != std::string_view::npos)
      text = text.substr(0, close + 1);
  }
  if (text.starts_with('[') && text.ends_with(']')) text = trimmed(text.substr(1, text.size() - 2));
  return text;
}

bool is_digits(std::string_view text) {
  return !text.empty() && text.find_first_not_of("0123456789") == std::string_view::npos;
}

std::string with_commas(std::string_view list, const std::vector<std::string_view>& separators) {
  std::string replaced;
  while (!list.empty()) {
    const auto found = std::ranges::find_if(
        separators, [&](std::string_view separator) { return list.starts_with(separator); });
    replaced += found == separators.end() ? list[0] : ',';
    list.remove_prefix(found == separators.end() ? 1 : found->size());
  }
  return replaced;
}

/// "128,256" is two numbers, and nothing tells it from one. These forms can be told: a group with
/// a leading zero ("1,024"), "1.000", and a comma before three digits in a list that has another
/// separator ("1,823x781").
bool has_thousands_separator(std::string_view list, const std::vector<std::string>& items,
                             bool has_other_separator) {
  for (std::size_t i = 0; i < items.size(); ++i) {
    const std::string& item = items[i];
    if (item.ends_with(".000")) return true;
    if (i == 0 || item.size() < 3 || !is_digits(item)) continue;
    if (item.starts_with('0')) return true;
    if (has_other_separator && item.size() == 3 && list.find(',' + item) != std::string_view::npos)
      return true;
  }
  return false;
}

}  // namespace

std::vector<std::string> split_numbers(std::string_view what, std::string_view text,
                                       const std::vector<std::string_view>& separators) {
  std::string_view list = list_contents(text);
  const bool has_brackets = list.size() != trimmed(text).size();
  if (list.empty()) return {};
  if (list.ends_with(',')) list.remove_suffix(1);
  std::string plain = with_commas(list, separators);
  const bool has_other_separator = plain != list;

  // NumPy prints a list without commas, and pads its numbers.
  const bool is_spaced = has_brackets && plain.find(',') == std::string::npos;
  if (is_spaced) std::ranges::replace_if(plain, [](char c) { return c == ' ' || c == '\n'; }, ',');
  std::vector<std::string> items;
  for (const std::string_view piece : split(plain, ',')) {
    if (is_spaced && trimmed(piece).empty()) continue;
    // A bare "[1]" or "(1)" inside a list is a nested list, which stays for its parser to refuse.
    const bool is_named =
        piece.find('(') != std::string_view::npos && !trimmed(piece).starts_with('(');
    items.emplace_back(is_named ? list_contents(piece) : trimmed(piece));
  }
  if (has_thousands_separator(list, items, has_other_separator)) {
    throw BadInput(
        "{} cannot have thousands separators, as {} seems to: commas separate numbers here, so "
        "write a million as 1000000, 1_000_000 or 1e6",
        what, quote(text));
  }
  return items;
}

std::vector<std::int64_t> parse_integer_lists(std::string_view what,
                                              const std::vector<std::string>& lists) {
  std::vector<std::int64_t> integers;
  for (const std::string& list : lists) {
    const std::vector<std::string> items = split_numbers(what, list);
    if (items.empty()) throw BadInput("expected {}, but the list {} is empty", what, quote(list));
    for (const std::string& item : items) integers.push_back(parse_integer(what, item));
  }
  return integers;
}

}  // namespace samebits
