#include "harness/core/tensor.hpp"

#include <unistd.h>

#include <cmath>
#include <cstring>
#include <limits>

#include "harness/core/error.hpp"
#include "harness/core/text.hpp"

namespace samebits {
namespace {

template <class T>
T from_bits(std::uint64_t bits) {
  T value{};
  std::memcpy(&value, &bits, sizeof value);
  return value;
}

/// e5m2 is the upper byte of an f16. e4m3 has a bias of 7, no infinity, and one NaN of each sign.
double float8_value(std::uint64_t bits, DType dtype) {
  if (dtype == DType::e5m2) return reference::widen(from_bits<reference::Half>(bits << 8));
  const auto exponent = static_cast<int>((bits >> 3) & 15);
  const auto fraction = static_cast<double>(bits & 7);
  double magnitude =
      exponent == 0 ? std::ldexp(fraction, -9) : std::ldexp(8 + fraction, exponent - 10);
  if ((bits & 0x7F) == 0x7F) magnitude = std::numeric_limits<double>::quiet_NaN();
  return (bits & 0x80) != 0 ? -magnitude : magnitude;
}

}  // namespace

std::uint64_t bits_at(std::span<const std::byte> bytes, DType dtype, std::uint64_t index) {
  const std::size_t size = size_of(dtype);
  std::uint64_t bits = 0;
  std::memcpy(&bits, &bytes[index * size], size);
  return bits;
}

void append_bits(Bytes& bytes, DType dtype, std::uint64_t bits) {
  const auto element = std::as_bytes(std::span(&bits, 1)).first(size_of(dtype));
  bytes.insert(bytes.end(), element.begin(), element.end());
}

double real_value(std::uint64_t bits, DType dtype) {
  if (is_float8(dtype)) return float8_value(bits, dtype);
  return visit_floating(dtype,
                        [&]<class T>() -> double { return reference::widen(from_bits<T>(bits)); });
}

std::string value_text(std::uint64_t bits, DType dtype) {
  if (dtype == DType::f64) return formatted("{}", real_value(bits, dtype));
  if (is_floating(dtype)) return formatted("{}", static_cast<float>(real_value(bits, dtype)));
  if (!is_signed_integer(dtype)) return std::to_string(bits);
  const std::size_t unused = 64 - (8 * size_of(dtype));
  return std::to_string(static_cast<std::int64_t>(bits << unused) >> unused);
}

std::string hex_text(std::uint64_t bits, DType dtype) {
  return formatted("0x{:0{}X}", bits, 2 * size_of(dtype));
}

void require_memory(std::uint64_t bytes, std::string_view purpose) {
  const auto installed =
      static_cast<std::uint64_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  if (bytes > installed) {
    throw CannotRun("out of memory: {} needs {} bytes, and this machine has {}", purpose,
                    grouped(bytes), grouped(installed));
  }
}

}  // namespace samebits
