#include "harness/files/tensors/stored_tensor.hpp"

#include <algorithm>
#include <utility>

#include "harness/core/error.hpp"
#include "harness/core/text.hpp"
#include "reference/order.hpp"
#include "reference/refusal.hpp"

namespace samebits {
namespace {

/// A view may repeat its elements, so a tiny file could otherwise claim any size.
constexpr std::uint64_t max_view_elements = std::uint64_t{1} << 36;

Bytes gather(const Bytes& storage, std::size_t size, const Shape& shape, const Shape& strides,
             Window window) {
  Bytes bytes(window.count * size);
  for (std::uint64_t i = 0; i < window.count; ++i) {
    const std::uint64_t offset = offset_in_view(window.first + i, shape, strides);
    std::memcpy(&bytes[i * size], &storage[offset * size], size);
  }
  return bytes;
}

reference::Placement checked_placement(const Shape& shape, const Shape& strides) {
  if (strides.size() != shape.size())
    throw BadInput("it has {} for shape {}", counted(strides.size(), "stride"), to_text(shape));
  try {
    return reference::placement_of(shape, strides);
  } catch (const reference::Refusal& refusal) {
    throw BadInput("{}", refusal.what());
  }
}

}  // namespace

void reverse_each(Bytes& bytes, std::size_t element_size) {
  for (std::size_t at = 0; at < bytes.size(); at += element_size)
    std::ranges::reverse(std::span(bytes).subspan(at, element_size));
}

std::uint64_t stored_size(const ElementType& type, Shape shape) {
  if (type.parts != 1) shape.push_back(type.parts);
  return element_count(shape, type.dtype) * size_of(type.dtype);
}

StoredTensor stored_tensor(std::string key, const Region& data, const ElementType& type,
                           Shape shape, Shape strides) {
  stored_size(type, shape);
  if (strides.empty()) strides = reference::row_major_strides(shape);
  if (type.parts != 1) {
    checked_placement(shape, strides);
    for (std::uint64_t& stride : strides) stride *= type.parts;
    shape.push_back(type.parts);
    strides.push_back(1);
  }
  const DType dtype = type.dtype;
  const std::size_t size = size_of(dtype);
  const std::uint64_t count = element_count(shape, dtype);
  const reference::Placement placement = checked_placement(shape, strides);
  const bool is_row_major = !placement.has_gaps && !placement.may_overlap &&
                            reference::Order::in_memory(shape, strides).axes().empty();
  if (!is_row_major && count > max_view_elements)
    throw BadInput("a view may have at most 2^36 elements");
  const Region region = data.part(0, count == 0 ? 0 : (placement.last_offset + 1) * size);

  const auto read = [region, size, swaps = type.is_big_endian](Window window) {
    Bytes bytes(window.count * size);
    region.read(window.first * size, bytes);
    if (swaps) reverse_each(bytes, size);
    return bytes;
  };
  const auto open = [=]() -> InputPointer {
    if (is_row_major) return std::make_shared<const Input>(Input{key, dtype, shape, read});
    // Row-major order jumps all over such a view, so it is held in memory.
    require_memory(region.size(), "a tensor that is not stored row-major");
    const auto storage =
        std::make_shared<const Bytes>(read({.first = 0, .count = region.size() / size}));
    return std::make_shared<const Input>(
        Input{key, dtype, shape,
              [=](Window window) { return gather(*storage, size, shape, strides, window); }});
  };
  return {std::move(key), type.foreign_name, dtype, shape, region.is_sequential(),
          open,           !type.is_number};
}

StoredTensor bytes_tensor(std::string key, const Region& bytes) {
  return stored_tensor(std::move(key), bytes, {.foreign_name = "bytes", .is_number = false},
                       {bytes.size()});
}

StoredTensor unreadable_tensor(std::string key, std::string reason) {
  return {.key = std::move(key),
          .open = [reason = std::move(reason)]() -> InputPointer { throw BadInput("{}", reason); },
          .is_unreadable = true};
}

void relabel(StoredTensor& tensor, DType dtype) {
  tensor.dtype = dtype;
  tensor.foreign_dtype.clear();
  tensor.open = [open = tensor.open, dtype] {
    Input input = *open();
    input.dtype = dtype;
    return std::make_shared<const Input>(std::move(input));
  };
}

}  // namespace samebits
