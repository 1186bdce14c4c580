// Opens a tensor in a file as the input of a call.
#pragma once

#include <optional>
#include <string>

#include "harness/compute/ops/make_call.hpp"
#include "harness/core/error.hpp"
#include "harness/core/text.hpp"
#include "harness/files/tensors/tensor_file.hpp"

namespace samebits {

/// An op's first input, from FILE or FILE:KEY. The dtype and the shape are the call's, if the user
/// named them. Throws BadInput.
inline InputPointer file_input(const std::string& name, const Op& op, std::optional<DType> dtype,
                               const std::optional<Shape>& shape) {
  check_input_count(op, 1);
  InputPointer input = open_one_tensor(name, dtype, shape);
  if (op.inputs[0].matches_call && dtype && input->dtype != *dtype)
    throw BadInput("{}: it holds {}, not {}", printable(name), name_of(input->dtype),
                   name_of(*dtype));
  return input;
}

}  // namespace samebits
