// A tensor in a file. Nothing of it is read until it is opened.
#pragma once

#include <functional>
#include <string>

#include "harness/core/input.hpp"
#include "harness/files/tensors/region.hpp"

namespace samebits {

inline constexpr std::size_t max_keys = 1'000'000;

struct StoredTensor {
  std::string key;  ///< levels are joined by slashes; empty if the tensor is all that the file has

  /// The file's name for the dtype, if samebits has no such dtype. Each element is then read as
  /// bytes, or a complex one as two reals, along one more axis.
  std::string foreign_dtype;

  DType dtype = DType::u8;
  Shape shape;
  bool is_sequential = false;  ///< whether it is slow unless it is read from start to end

  /// Throws BadInput if the tensor is damaged or cannot be read.
  std::function<InputPointer()> open;

  /// Whether this is data beside a file's tensors, such as a mask, strings or unknown bytes. It is
  /// compared like a tensor, but a file of one tensor stays a file of one tensor.
  bool is_auxiliary = false;

  bool is_unreadable = false;  ///< then `open` says why, and the dtype and shape mean nothing

  /// The name of the dtype for a report.
  [[nodiscard]] std::string dtype_name() const {
    return foreign_dtype.empty() ? std::string(name_of(dtype)) : foreign_dtype;
  }
};

/// How a format stores one element.
struct ElementType {
  DType dtype = DType::u8;
  std::uint64_t parts = 1;  ///< how many of `dtype` make one element
  std::string foreign_name;
  bool is_big_endian = false;
  bool is_number = true;  ///< a tensor of strings, dates or records is auxiliary

  [[nodiscard]] std::uint64_t size() const { return parts * size_of(dtype); }
};

/// The bytes that a contiguous tensor takes. Throws BadInput if they would be 2^63 or more.
std::uint64_t stored_size(const ElementType& type, Shape shape);

/// `strides` are in elements, and none means row-major. Throws BadInput if `data` is too short.
StoredTensor stored_tensor(std::string key, const Region& data, const ElementType& type,
                           Shape shape, Shape strides = {});

/// An auxiliary tensor of the dtype "bytes".
StoredTensor bytes_tensor(std::string key, const Region& bytes);

/// A tensor that is listed, and throws BadInput with the reason if it is opened.
StoredTensor unreadable_tensor(std::string key, std::string reason);

/// Reads the same bits as another dtype of the same size.
void relabel(StoredTensor& tensor, DType dtype);

/// Swaps the byte order of each element.
void reverse_each(Bytes& bytes, std::size_t element_size);

}  // namespace samebits
