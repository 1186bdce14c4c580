// A tensor in a file. Nothing of it is read until it is opened.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "harness/core/input.hpp"
#include "harness/files/tensors/region.hpp"

namespace samebits {

inline constexpr std::size_t most_keys = 1'000'000;

struct StoredTensor {
  std::string key;  ///< levels are joined by slashes; empty if the tensor is all that the file has

  /// Its name in the file, if samebits has no such dtype. It is then read as bytes, or a complex
  /// one as reals, along one more axis.
  std::string foreign_dtype;

  DType dtype = DType::u8;
  Shape shape;
  bool is_sequential = false;

  /// Throws BadInput if the tensor is damaged or cannot be read.
  std::function<InputPointer()> open;
};

/// How a format names an element.
struct ElementType {
  DType dtype = DType::u8;
  std::uint64_t parts = 1;  ///< how many of `dtype` make one element
  std::string foreign_name;
  bool is_big_endian = false;

  [[nodiscard]] std::uint64_t size() const { return parts * size_of(dtype); }
};

/// `strides` are in elements, and none means row-major. Throws BadInput if `data` is too short.
StoredTensor stored_tensor(std::string key, const Region& data, const ElementType& type,
                           Shape shape, Shape strides = {});

/// One that is listed, and says why it cannot be read if it is opened.
StoredTensor unreadable_tensor(std::string key, std::string reason);

/// Throws BadInput past the limit on keys.
void add_tensor(std::vector<StoredTensor>& tensors, StoredTensor tensor);

void reverse_each(Bytes& bytes, std::size_t element_size);

}  // namespace samebits
