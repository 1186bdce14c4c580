// The shape of a tensor, and windows into its elements.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "harness/core/dtype.hpp"
#include "reference/layout.hpp"

namespace samebits {

using Shape = std::vector<std::uint64_t>;

inline constexpr std::size_t max_dimensions = 32;

/// Throws BadInput if the tensor would have too many dimensions, or 2^63 bytes or more.
std::uint64_t element_count(const Shape& shape, DType dtype);

/// Reads "2x3", or any list that split_numbers() reads, such as "2,3" or "torch.Size([2, 3])". A
/// 0-d shape is "", "()" or "scalar". `item` is how messages name one of the numbers.
Shape parse_shape(std::string_view text, std::string_view item = "a size in the shape");

/// "2x3", or "scalar".
std::string to_text(const Shape& shape);

/// A run of elements, by flat row-major index.
struct Window {
  std::uint64_t first = 0;
  std::uint64_t count = 0;

  [[nodiscard]] std::uint64_t end() const { return first + count; }
  bool operator==(const Window&) const = default;
};

/// The elements that are in both, which may be none.
inline Window intersection(Window a, Window b) {
  const std::uint64_t first = std::max(a.first, b.first);
  return {first, std::max(first, std::min(a.end(), b.end())) - first};
}

/// Where a view keeps the element with that flat row-major index.
inline std::uint64_t offset_in_view(std::uint64_t index, const Shape& shape, const Shape& strides) {
  std::uint64_t offset = 0;
  for (std::size_t axis = shape.size(); axis-- > 0; index /= shape[axis])
    offset += index % shape[axis] * strides[axis];
  return offset;
}

/// "FROM:TO", half-open, in a tensor of `elements`. As in Python, either end may be left out or
/// be negative. Unlike Python, an end beyond the tensor is an error.
Window parse_slice(std::string_view text, std::uint64_t elements);

using reference::ceil_div;

}  // namespace samebits
