// The datasets of any HDF5 file, as tensors. Goldens have their own, stricter reader.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "harness/files/tensors/stored_tensor.hpp"

namespace samebits {

/// `file` holds the bytes at `path`. It follows no link, external storage or plugin. Throws
/// BadInput.
std::vector<StoredTensor> read_hdf5_tensors(const Path& path, const Region& file);

/// What precedes and what follows the elements in a file of one contiguous dataset.
std::pair<std::string, std::string> hdf5_wrapping(std::string_view key, DType dtype,
                                                  const Shape& shape);

}  // namespace samebits
