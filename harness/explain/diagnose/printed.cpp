#include "harness/explain/diagnose/printed.hpp"

#include <algorithm>
#include <vector>

#include "harness/core/error.hpp"
#include "harness/core/numbers.hpp"
#include "harness/core/text.hpp"

namespace samebits {
namespace {

constexpr std::string_view ellipsis = "...";
constexpr std::string_view separators = ", \t\r\n;";

/// A value, an ellipsis, or a list in brackets.
struct Printed {
  std::string word;
  std::vector<Printed> items;

  [[nodiscard]] bool is_list() const { return word.empty(); }
};

/// Web pages and chat programs replace the minus sign and the three dots.
std::string in_ascii(std::string_view text) {
  std::string plain;
  while (!text.empty()) {
    const bool is_minus = text.starts_with("\u2212") || text.starts_with("\u2013");
    const bool is_ellipsis = text.starts_with("\u2026");
    plain += is_ellipsis ? ellipsis : text.substr(0, 1);
    if (is_minus) plain.back() = '-';
    text.remove_prefix(is_minus || is_ellipsis ? 3 : 1);
  }
  return plain;
}

/// Drops what was typed at Python's or IPython's prompt.
std::string without_prompts(std::string_view text) {
  return join(split(text, '\n'), "\n", [](std::string_view line) {
    line = trimmed(line);
    if (line.starts_with(">>>") || line.starts_with("In [")) return std::string_view();
    return line.starts_with("Out[") ? line.substr(line.find(':') + 1) : line;
  });
}

/// Reads up to the closing bracket, or the end.
Printed read_list(std::string_view& rest, std::size_t depth) {
  if (depth > most_dimensions)
    throw BadInput("the printed tensor has more than {} levels of brackets", most_dimensions);
  Printed list;
  while (true) {
    rest.remove_prefix(std::min(rest.find_first_not_of(separators), rest.size()));
    if (rest.empty()) return list;
    const std::size_t length = rest.starts_with('[') || rest.starts_with(']')
                                   ? 1
                                   : std::min(rest.find_first_of(", \t\r\n;[]"), rest.size());
    const std::string_view word = rest.substr(0, length);
    rest.remove_prefix(length);
    if (word == "]") return list;
    list.items.push_back(word == "[" ? read_list(rest, depth + 1) : Printed{std::string(word)});
  }
}

std::string number_text(const std::string& word) {
  if (lowercase(word) == "true" || lowercase(word) == "false")
    return lowercase(word) == "true" ? "1" : "0";
  parse_real("a printed value", word);
  return word;
}

/// `sizes` are those of this level and the levels inside it, and `start` is where it begins.
void place(const Printed& list, std::span<const std::uint64_t> sizes, std::uint64_t start,
           Anchor anchor, std::map<std::uint64_t, std::string>& values) {
  const auto gaps =
      static_cast<std::uint64_t>(std::ranges::count(list.items, ellipsis, &Printed::word));
  if (gaps > 1) throw BadInput("a printed list may have only one \"...\"");
  const std::uint64_t shown = list.items.size() - gaps;
  if (shown > sizes[0])
    throw BadInput("{} are printed where the shape has {}", counted(shown, "item"), sizes[0]);
  std::uint64_t stride = 1;
  for (const std::uint64_t size : sizes.subspan(1)) stride *= size;

  std::uint64_t index = gaps == 0 && anchor == Anchor::tail ? sizes[0] - shown : 0;
  for (const Printed& item : list.items) {
    if (item.word == ellipsis) {
      index += sizes[0] - shown;
    } else if (item.is_list() != (sizes.size() > 1)) {
      throw BadInput("the brackets of the printed tensor do not fit its shape");
    } else if (item.is_list()) {
      place(item, sizes.subspan(1), start + (index++ * stride), anchor, values);
    } else {
      values[start + index++] = number_text(item.word);
    }
  }
}

}  // namespace

std::map<std::uint64_t, std::string> parse_printed(std::string_view text, const Shape& shape,
                                                   Anchor anchor) {
  const std::string plain = without_prompts(in_ascii(text));
  std::string_view rest = plain;
  // Paddle prints "Tensor(shape=[3], dtype=float32, ..., [1, 2, 3])".
  if (const std::size_t own_shape = rest.find("shape=["); own_shape < rest.find('['))
    rest.remove_prefix(own_shape + 7);
  if (const std::size_t bracket = rest.find('['); bracket != std::string_view::npos)
    rest.remove_prefix(bracket + 1);
  if (const std::size_t scalar = rest.find("tensor("); scalar != std::string_view::npos) {
    rest.remove_prefix(scalar + 7);
    rest = rest.substr(0, rest.find_first_of(",)"));
  }
  const Printed list = read_list(rest, 1);

  const bool is_nested = std::ranges::any_of(list.items, &Printed::is_list);
  const Shape flat{element_count(shape, DType::u8)};
  std::map<std::uint64_t, std::string> values;
  place(list, is_nested && !shape.empty() ? shape : flat, 0, anchor, values);
  if (values.empty()) throw BadInput("there is no value in {}", quote(text));
  return values;
}

std::optional<DType> printed_dtype(std::string_view text) {
  constexpr std::string_view label = "dtype=";
  const std::size_t at = text.find(label);
  if (at == std::string_view::npos) return std::nullopt;
  text.remove_prefix(at + label.size());
  return find_dtype(text.substr(0, text.find_first_of(",) \n")));
}

}  // namespace samebits
