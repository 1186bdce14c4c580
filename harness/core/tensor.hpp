// A tensor in memory, and its elements as bit patterns, values and text.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "harness/core/dtype.hpp"
#include "harness/core/shape.hpp"

namespace samebits {

static_assert(std::endian::native == std::endian::little, "digests and files are little-endian");

using Bytes = std::vector<std::byte>;

/// Fills memory that a kernel has yet to write. Repeated, it is a large positive number in every
/// dtype, so it also wins any max that reads it.
inline constexpr std::byte poison{0x7B};

/// Row-major and contiguous.
struct Tensor {
  DType dtype = DType::f32;
  Shape shape;
  Bytes bytes;
};

template <class T>
std::span<T> elements_as(std::span<std::byte> bytes) {
  return {reinterpret_cast<T*>(bytes.data()), bytes.size() / sizeof(T)};
}

template <class T>
std::span<const T> elements_as(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const T*>(bytes.data()), bytes.size() / sizeof(T)};
}

/// One element's bit pattern, zero-extended.
std::uint64_t bits_at(std::span<const std::byte> bytes, DType dtype, std::uint64_t index);
void append_bits(Bytes& bytes, DType dtype, std::uint64_t bits);

/// The value of a floating element, exactly.
double real_value(std::uint64_t bits, DType dtype);

/// The shortest decimal that reads back as the element; for narrower floats, as its f32 value.
std::string value_text(std::uint64_t bits, DType dtype);

/// "0x3F800000", as wide as the dtype.
std::string hex_text(std::uint64_t bits, DType dtype);

/// Throws CannotRun if this machine has less than `bytes` of memory.
void require_memory(std::uint64_t bytes, std::string_view purpose);

}  // namespace samebits
