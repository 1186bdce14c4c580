#include "harness/compute/ops/make_call.hpp"

#include <utility>

#include "harness/core/error.hpp"
#include "harness/core/text.hpp"

namespace samebits {

Call make_call(CallDescription description, const MissingWords& missing) {
  const Op& op = *description.op;
  Call call{.op = &op,
            .strides = std::move(description.strides),
            .arguments = {op.parameters, description.parameters},
            .inputs = std::move(description.inputs)};
  check_input_count(op, call.inputs.size());
  if (call.inputs.size() < op.required_inputs()) throw BadInput("{}{}", op.name, missing.input);

  const Input* const first = call.inputs.empty() ? nullptr : call.inputs[0].tensor.get();
  if (op.takes_shape && !description.shape && first == nullptr)
    throw BadInput("{}{}", op.name, missing.shape);
  call.dtype = description.dtype.value_or(first != nullptr ? first->dtype : DType::f32);
  call.shape = description.shape.value_or(first != nullptr ? first->shape : Shape{});
  return call;
}

void check_input_count(const Op& op, std::size_t count) {
  if (count <= op.inputs.size()) return;
  if (op.inputs.empty()) throw BadInput("{} takes no input", op.name);
  throw BadInput("{} takes {}, not {}", op.name, counted(op.inputs.size(), "input"), count);
}

}  // namespace samebits
