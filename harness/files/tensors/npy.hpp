// NumPy's .npy files. NumPy has no bf16, so that is written as uint16 bit patterns.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "harness/files/tensors/contents.hpp"

namespace samebits {

inline constexpr std::string_view npy_magic = "\x93NUMPY";

/// What precedes the row-major, little-endian elements.
std::string npy_header(DType dtype, const Shape& shape);

/// Reads the array at the start of `file`, in format version 1 to 3, in either order and either
/// byte order. Returns where the array ends. Throws BadInput.
std::uint64_t read_npy(const Region& file, Contents& contents);

}  // namespace samebits
