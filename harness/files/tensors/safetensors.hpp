// Hugging Face's safetensors format: a JSON header, and then the elements of each tensor.
#pragma once

#include <string>
#include <string_view>

#include "harness/files/tensors/contents.hpp"

namespace samebits {

/// What precedes the elements in a file of one tensor.
std::string safetensors_header(std::string_view key, DType dtype, const Shape& shape);

/// Accounts for all of `file`. Throws BadInput.
void read_safetensors(const Region& file, Contents& contents);

}  // namespace samebits
