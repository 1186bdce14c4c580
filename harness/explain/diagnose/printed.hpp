// Reads values as PyTorch, NumPy and Paddle print them, or as people type them.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "harness/core/shape.hpp"

namespace samebits {

/// Which end of the tensor a flat list without "..." belongs to.
enum class Anchor { head, tail };

/// Each value's text, by flat index. Takes "1, 2 3", and "tensor([[1., ..., 2.], ..., [3.,
/// ..., 4.]], device='cuda:0')", in which "..." skips to the end of an axis. Throws BadInput.
std::map<std::uint64_t, std::string> parse_printed(std::string_view text, const Shape& shape,
                                                   Anchor anchor);

/// What follows "dtype=" in a printout.
std::optional<DType> printed_dtype(std::string_view text);

}  // namespace samebits
