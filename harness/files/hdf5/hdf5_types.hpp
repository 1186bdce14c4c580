// Interprets HDF5's datatypes, and spells out elements of any of them as text. The caller holds
// the library's lock. Each function throws BadInput.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>

#include "harness/core/shape.hpp"
#include "harness/files/hdf5/hdf5_library.hpp"

namespace samebits::hdf5 {

/// The dtype of a number in either byte order. h5py's bool is an enum, and its bf16 is opaque.
std::optional<DType> number_dtype(hid_t type);

bool is_big_endian(hid_t type);

/// The name of a field of a record, or of a member of an enum.
std::string member_name(hid_t type, unsigned index);

/// Whether the bytes of an element point to its data: it has a reference or a variable length.
bool is_indirect(hid_t type);

/// A description in which all that gives the bytes their meaning appears, such as a record's
/// fields.
std::string type_text(hid_t type);

/// The value of an element in memory. `file` is any object of the file, for resolving references.
std::string element_text(hid_t file, hid_t type, std::span<const std::byte> element);

/// Frees what the library allocated when it read indirect elements.
void free_elements(hid_t type, std::span<std::byte> elements);

/// Nothing for the null dataspace, which has no elements.
std::optional<Shape> shape_of(hid_t space);

}  // namespace samebits::hdf5
