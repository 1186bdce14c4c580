// The tensor that a call reads. It gives any window on request, so a huge one costs no memory.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "harness/core/tensor.hpp"

namespace samebits {

/// Row-major, whatever the strides of the call that reads it. Threads may share one.
struct Input {
  std::string name;  ///< for case names and reports
  DType dtype = DType::f32;
  Shape shape;
  std::function<Bytes(Window)> read;

  [[nodiscard]] Window whole() const { return {.first = 0, .count = element_count(shape, dtype)}; }
};

using InputPointer = std::shared_ptr<const Input>;

InputPointer tensor_input(std::string name, Tensor tensor);

/// Of a floating dtype.
InputPointer ones_input(DType dtype, const Shape& shape);

/// As Tensor.to() would. Throws BadInput unless `dtype` is floating, or is the input's own.
/// An f64 reaches a 16-bit dtype through f32, unless `rounds_once`.
InputPointer converted_input(const InputPointer& input, DType dtype, bool rounds_once = false);

/// As Tensor.as_strided() would. Throws BadInput if the view reaches outside the storage.
InputPointer view_input(const InputPointer& storage, const Shape& shape, const Shape& strides,
                        std::uint64_t offset = 0);

}  // namespace samebits
