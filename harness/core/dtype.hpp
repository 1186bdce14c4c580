// The element types of tensors: their names, their sizes, and dispatch to C++ types.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string_view>

#include "reference/floats.hpp"

namespace samebits {

/// Plug-ins and kernels see these as numbers, so a new dtype goes at the end.
enum class DType { f16, bf16, f32, f64, i8, i16, i32, i64, u8, u16, u32, u64, boolean, e4m3, e5m2 };

/// Every dtype that an op, a golden or a kernel's buffer may have.
inline constexpr std::array all_dtypes{
    DType::f16, DType::bf16, DType::f32, DType::f64, DType::i8,  DType::i16,     DType::i32,
    DType::i64, DType::u8,   DType::u16, DType::u32, DType::u64, DType::boolean,
};

/// The 8-bit floats, which are only read and compared. e4m3 is the kind without infinities.
inline constexpr std::array float8_dtypes{DType::e4m3, DType::e5m2};

std::string_view name_of(DType dtype);
std::size_t size_of(DType dtype);

constexpr bool is_float8(DType dtype) { return dtype == DType::e4m3 || dtype == DType::e5m2; }
constexpr bool is_floating(DType dtype) { return dtype <= DType::f64 || is_float8(dtype); }
constexpr bool is_signed_integer(DType dtype) { return dtype >= DType::i8 && dtype <= DType::i64; }

/// One of `all_dtypes`, by our name or a framework's: float32, half, torch.bfloat16, np.int64.
std::optional<DType> find_dtype(std::string_view name);
DType parse_dtype(std::string_view name);

/// As find_dtype and parse_dtype, for a tensor that is only compared: 8-bit floats are accepted.
std::optional<DType> find_compared_dtype(std::string_view name);
DType parse_compared_dtype(std::string_view name);

/// Calls `visitor.operator()<T>()` with the element type of f16, bf16, f32 or f64.
template <class Visitor>
auto visit_floating(DType dtype, Visitor visitor) {
  if (dtype == DType::f16) return visitor.template operator()<reference::Half>();
  if (dtype == DType::bf16) return visitor.template operator()<reference::BFloat16>();
  if (dtype == DType::f32) return visitor.template operator()<float>();
  if (dtype == DType::f64) return visitor.template operator()<double>();
  throw std::logic_error("a dtype reached an op that does not declare it");
}

/// As visit_floating, and also for i32 and i64.
template <class Visitor>
auto visit_common(DType dtype, Visitor visitor) {
  if (dtype == DType::i32) return visitor.template operator()<std::int32_t>();
  if (dtype == DType::i64) return visitor.template operator()<std::int64_t>();
  return visit_floating(dtype, visitor);
}

/// As visit_common, and also for i8, i16 and u8.
template <class Visitor>
auto visit_arithmetic(DType dtype, Visitor visitor) {
  if (dtype == DType::i8) return visitor.template operator()<std::int8_t>();
  if (dtype == DType::i16) return visitor.template operator()<std::int16_t>();
  if (dtype == DType::u8) return visitor.template operator()<std::uint8_t>();
  return visit_common(dtype, visitor);
}

/// As visit_floating, for each of `all_dtypes`.
template <class Visitor>
auto visit_any(DType dtype, Visitor visitor) {
  if (dtype == DType::u16) return visitor.template operator()<std::uint16_t>();
  if (dtype == DType::u32) return visitor.template operator()<std::uint32_t>();
  if (dtype == DType::u64) return visitor.template operator()<std::uint64_t>();
  if (dtype == DType::boolean) return visitor.template operator()<bool>();
  return visit_arithmetic(dtype, visitor);
}

}  // namespace samebits
