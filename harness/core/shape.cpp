#include "harness/core/shape.hpp"

#include <algorithm>
#include <limits>

#include "harness/core/error.hpp"
#include "harness/core/numbers.hpp"
#include "harness/core/text.hpp"

namespace samebits {

std::uint64_t element_count(const Shape& shape, DType dtype) {
  if (shape.size() > max_dimensions) {
    throw BadInput("the shape has {} dimensions; the limit is {}", shape.size(), max_dimensions);
  }
  const std::uint64_t most =
      std::uint64_t{std::numeric_limits<std::int64_t>::max()} / size_of(dtype);
  // An empty axis does not excuse the others: a reduction can bring their product back.
  std::uint64_t product = 1;
  for (const std::uint64_t extent : shape) {
    if (extent > most / product) {
      throw BadInput("the size of shape {} overflows: it would take 2^63 bytes or more",
                     to_text(shape));
    }
    product *= std::max<std::uint64_t>(extent, 1);
  }
  return std::ranges::count(shape, 0) > 0 ? 0 : product;
}

Shape parse_shape(std::string_view text, std::string_view item) {
  if (lowercase(trimmed(text)) == "scalar") return {};
  Shape shape;
  for (const std::string& extent : split_numbers(item, text, {"x", "X", "\u00D7"}))
    shape.push_back(parse_unsigned(item, extent));
  return shape;
}

std::string to_text(const Shape& shape) {
  if (shape.empty()) return "scalar";
  return join(shape, "x", [](std::uint64_t extent) { return std::to_string(extent); });
}

Window parse_slice(std::string_view text, std::uint64_t elements) {
  std::string_view inside = trimmed(text);
  if (inside.starts_with('[') && inside.ends_with(']'))
    inside = inside.substr(1, inside.size() - 2);
  const std::vector<std::string_view> ends = split(inside, ':');
  if (ends.size() != 2) throw BadInput("a slice is written FROM:TO, not {}", quote(text));

  const auto resolve = [&](std::string_view end, std::uint64_t absent) {
    if (trimmed(end).empty()) return absent;
    const std::int64_t index = parse_integer("an end of the slice", end);
    const std::uint64_t position = static_cast<std::uint64_t>(index) + (index < 0 ? elements : 0);
    if (position > elements) {
      throw BadInput("slice {} is outside a tensor of {}", quote(text),
                     counted(elements, "element"));
    }
    return position;
  };
  const std::uint64_t first = resolve(ends[0], 0);
  const std::uint64_t end = resolve(ends[1], elements);
  if (end < first) throw BadInput("slice {} ends before it starts", quote(text));
  return {.first = first, .count = end - first};
}

}  // namespace samebits
