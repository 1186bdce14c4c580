// Works out which elements of a tensor a printout shows.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "harness/core/shape.hpp"

namespace samebits {

/// The end of the tensor that a printout belongs to, if it shows only a part.
enum class Anchor { head, tail };

/// A printout with "..." on its outermost axis does not say how long that axis is. It is placed as
/// if it spanned the whole axis, but it may be of a slice such as x[:10].
struct OpenAxis {
  Anchor anchor = Anchor::head;
  std::uint64_t size = 0;    ///< of that axis in the tensor
  std::uint64_t shown = 0;   ///< how many of its items are printed
  std::uint64_t stride = 1;  ///< elements in each item
  Window far_side;           ///< the elements that move if the slice is shorter than the axis
};

struct PlacedValues {
  std::map<std::uint64_t, std::string> values;  ///< each value's text, by flat index
  std::optional<OpenAxis> open_axis;
  std::vector<std::string> notes;  ///< sentences on what was skipped or assumed
};

/// Takes whatever read_printout() reads. "..." skips to the end of an axis, and several tensors
/// follow one another. A list that is not nested is of the flattened tensor. Throws BadInput.
PlacedValues parse_printed(std::string_view text, const Shape& shape, Anchor anchor);

/// Gives the values of a printout, in order, to a list of flat indices. Throws BadInput.
PlacedValues parse_printed_at(std::string_view text, const std::string& indices,
                              std::uint64_t elements);

/// The dtype that a printout names, as in "dtype=torch.float16" or "np.float16(0.5)".
std::optional<DType> printed_dtype(std::string_view text);

}  // namespace samebits
