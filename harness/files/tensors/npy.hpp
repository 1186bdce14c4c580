// NumPy's .npy files. NumPy has no bf16, so that is written as uint16 bit patterns.
#pragma once

#include <string>
#include <string_view>

#include "harness/files/tensors/stored_tensor.hpp"

namespace samebits {

inline constexpr std::string_view npy_magic = "\x93NUMPY";

/// What precedes the row-major, little-endian elements.
std::string npy_header(DType dtype, const Shape& shape);

/// From NumPy's description, such as "<f4". Two-byte void is bf16, which is how ml_dtypes saves it.
/// Throws BadInput for one that is not of numbers.
ElementType numpy_element_type(std::string_view description);

Shape column_major_strides(const Shape& shape);

/// Reads format versions 1 to 3, in either order and either byte order. Throws BadInput.
StoredTensor read_npy(const Region& file, std::string key = {});

}  // namespace samebits
