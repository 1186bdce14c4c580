#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "harness/files/tensors/stored_tensor.hpp"

namespace samebits {

/// What precedes the elements in a file of one tensor.
std::string safetensors_header(std::string_view key, DType dtype, const Shape& shape);

/// Throws BadInput.
std::vector<StoredTensor> read_safetensors(const Region& file);

}  // namespace samebits
