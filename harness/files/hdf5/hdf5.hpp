// A small part of HDF5: one flat group of one-dimensional datasets, with attributes.
//
// Files are built and parsed in memory, so HDF5 itself never touches the disk. Equal contents give
// equal bytes.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "harness/core/tensor.hpp"

namespace samebits::hdf5 {

using Integers = std::vector<std::uint64_t>;
using Attributes = std::map<std::string, std::variant<std::string, Integers>, std::less<>>;

struct Dataset {
  /// HDF5 has no bf16 or bool that every reader keeps intact, so they come back as u16 and u8.
  DType dtype = DType::u8;
  Bytes bytes;
  Attributes attributes;
};

struct File {
  Attributes attributes;
  std::map<std::string, Dataset> datasets;
};

/// The unsigned dtype that stands for bf16, bool or an 8-bit float in a file. Others stay as they
/// are.
DType stored_dtype(DType dtype);

std::string encode(const File& file);

/// Throws BadInput for a damaged file, and for anything that could make HDF5 read another file or
/// load code: links, external storage, virtual datasets and filters.
File decode(std::string_view image);

/// Reads only the root group's attributes, so that a file's version can be checked first.
Attributes decode_attributes(std::string_view image);

}  // namespace samebits::hdf5
