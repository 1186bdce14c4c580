// NumPy's descriptions of dtypes and layouts, which .npy files and pickled arrays share.
#pragma once

#include <string>
#include <string_view>

#include "harness/files/tensors/stored_tensor.hpp"

namespace samebits {

/// NumPy's code without the byte order, such as "f4". bf16 gets the code of uint16.
std::string numpy_type_code(DType dtype);

/// From a description such as "<f4" or "|S12". ml_dtypes saves bf16 as "<V2" and e5m2 as "<f1".
/// Throws BadInput if the description gives no size.
ElementType numpy_element_type(std::string_view description);

Shape column_major_strides(const Shape& shape);

}  // namespace samebits
