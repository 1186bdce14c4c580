// The datasets, attributes and links of any HDF5 file. Goldens have their own, stricter reader.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "harness/files/tensors/contents.hpp"

namespace samebits {

/// Reads the HDF5 file at the start of `file`, and returns where it ends. Unless `path` names a
/// regular file with those bytes, they are held in memory. No other file and no plug-in is opened.
/// Throws BadInput, also if a trial in a child process shows that the file breaks the library.
std::uint64_t read_hdf5_tensors(const Path& path, const Region& file, Contents& contents);

/// What precedes and what follows the elements in a file of one contiguous dataset.
std::pair<std::string, std::string> hdf5_wrapping(std::string_view key, DType dtype,
                                                  const Shape& shape);

}  // namespace samebits
