#include "harness/core/input.hpp"

#include <algorithm>
#include <cstring>
#include <functional>

#include "harness/core/error.hpp"
#include "reference/order.hpp"

namespace samebits {
namespace {

InputPointer function_input(std::string name, DType dtype, Shape shape,
                            std::function<Bytes(Window)> read) {
  return std::make_shared<const Input>(
      Input{std::move(name), dtype, std::move(shape), std::move(read)});
}

template <class To, class From>
To converted(From value, bool rounds_once) {
  if constexpr (reference::Floating<From>) {
    return rounds_once ? reference::convert_with_one_rounding<To>(reference::widen(value))
                       : reference::convert<To>(reference::widen(value));
  } else {
    return reference::convert<To>(value);
  }
}

Bytes read_view(const Input& storage, const Shape& shape, const Shape& strides, std::uint64_t start,
                Window window) {
  if (window.count == 0) return {};
  std::vector<std::uint64_t> offsets(window.count, start);
  for (std::uint64_t i = 0; i < window.count; ++i)
    offsets[i] += offset_in_view(window.first + i, shape, strides);
  const auto [first, last] = std::ranges::minmax(offsets);
  const Bytes stored = storage.read({.first = first, .count = last - first + 1});
  const std::size_t size = size_of(storage.dtype);
  Bytes bytes(window.count * size);
  for (std::uint64_t i = 0; i < window.count; ++i)
    std::memcpy(&bytes[i * size], &stored[(offsets[i] - first) * size], size);
  return bytes;
}

}  // namespace

InputPointer tensor_input(std::string name, Tensor tensor) {
  return function_input(
      std::move(name), tensor.dtype, tensor.shape,
      [size = size_of(tensor.dtype), bytes = std::move(tensor.bytes)](Window window) {
        const auto part = std::span(bytes).subspan(window.first * size, window.count * size);
        return Bytes(part.begin(), part.end());
      });
}

InputPointer ones_input(DType dtype, const Shape& shape) {
  return function_input("ones", dtype, shape, [dtype](Window window) {
    Bytes bytes(window.count * size_of(dtype));
    visit_floating(dtype, [&]<class T>() {
      std::ranges::fill(elements_as<T>(std::span(bytes)), reference::convert<T>(1));
    });
    return bytes;
  });
}

InputPointer converted_input(const InputPointer& input, DType dtype, bool rounds_once) {
  if (input->dtype == dtype) return input;
  if (!is_floating(dtype))
    throw BadInput("cannot convert an input of {} to {}", name_of(input->dtype), name_of(dtype));
  return function_input(input->name, dtype, input->shape, [=](Window window) {
    const Bytes from = input->read(window);
    Bytes to(window.count * size_of(dtype));
    visit_floating(dtype, [&]<class To>() {
      visit_any(input->dtype, [&]<class From>() {
        std::ranges::transform(elements_as<From>(std::span(from)),
                               elements_as<To>(std::span(to)).begin(),
                               [&](From value) { return converted<To>(value, rounds_once); });
      });
    });
    return to;
  });
}

InputPointer view_input(const InputPointer& storage, const Shape& shape, const Shape& strides,
                        std::uint64_t offset) {
  const std::uint64_t stored = storage->whole().count;
  if (strides.size() != shape.size() ||
      (element_count(shape, storage->dtype) > 0 &&
       (offset >= stored ||
        reference::placement_of(shape, strides).last_offset >= stored - offset))) {
    throw BadInput("a view of shape {} and strides {} does not fit an input of {}", to_text(shape),
                   to_text(strides), to_text(storage->shape));
  }
  return function_input(storage->name, storage->dtype, shape, [=](Window window) {
    return read_view(*storage, shape, strides, offset, window);
  });
}

}  // namespace samebits
