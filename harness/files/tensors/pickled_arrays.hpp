// Decodes the pickled forms of single things: NumPy's arrays, PyTorch's dtypes, bytes and scalars.
// Each function throws BadInput if a value does not have the form that it expects.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "harness/files/tensors/pickle.hpp"
#include "harness/files/tensors/stored_tensor.hpp"

namespace samebits {

const PickleValue& item_of(const PickleValue* sequence, std::size_t index);
std::uint64_t count_of(const PickleValue& value);
Shape counts_of(const PickleValue& sequence);

/// The name of a global without its module, which changes between releases of NumPy and of Paddle.
/// Empty for any other value.
std::string_view function_of(const PickleValue* callee);

/// Whether the value is a bytes object, in the form that any protocol gives one.
bool is_bytes(const PickleValue& value);

/// The contents of a bytes object. `pickle` is what the value's place refers to.
Region bytes_in(const PickleValue& value, const Region& pickle);

/// The text of a PlainValue for None, a number, a string or a global. Nothing for other values.
std::optional<std::string> scalar_text(const PickleValue& value, const Region& pickle);

/// The text of a PlainValue for a NumPy scalar. A number or a string reads like Python's own.
std::string numpy_scalar_text(const PickleValue& dtype, const PickleValue& contents,
                              const Region& pickle);

/// A date, a time or a datetime as Python prints it, without its time zone. It is pickled
/// as bytes, but it is no more data than a date in a string is. Nothing for other values.
std::optional<std::string> date_text(const PickleValue& value, const Region& pickle);

/// From a storage's class, such as torch.FloatStorage, or from a dtype such as torch.uint16.
ElementType torch_element_type(const PickleValue& global);

/// From a pickled numpy.dtype.
ElementType pickled_element_type(const PickleValue& dtype, const Region& pickle);

/// From the state of an ndarray: a version, the shape, the dtype, the order and the bytes.
StoredTensor array_from_state(const std::string& key, const PickleValue& state,
                              const Region& pickle);

/// From the arguments of NumPy's _frombuffer, which protocol 5 uses: the bytes, the dtype, the
/// shape, the order and, for the order "K", a permutation of the axes.
StoredTensor array_from_buffer(const std::string& key, const PickleValue& arguments,
                               const Region& pickle);

}  // namespace samebits
