#include "harness/files/tensors/pickled_arrays.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>
#include <numeric>
#include <utility>

#include "harness/core/error.hpp"
#include "harness/core/sha256.hpp"
#include "harness/core/text.hpp"
#include "harness/files/tensors/contents.hpp"
#include "harness/files/tensors/numpy_types.hpp"
#include "reference/order.hpp"

namespace samebits {
namespace {

/// Protocol 2 has no bytes, and writes them as the UTF-8 of their Latin-1 reading.
Region from_latin1(const Region& utf8) {
  require_memory(2 * utf8.size(), "a pickled array");
  const std::string text = utf8.text(0, utf8.size());
  std::string bytes;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const auto lead = static_cast<unsigned char>(text[i]);
    bytes += static_cast<char>(lead < 0x80 ? lead : (lead << 6) | (text[++i] & 0x3F));
    if (i == text.size()) break;
  }
  return Region::of_text(std::move(bytes));
}

/// A pickled integer of any length, which is little-endian two's complement. The digits come from
/// repeated division by ten, so a very long integer is given by its bytes instead.
std::string long_integer_text(const Region& stored) {
  constexpr std::uint64_t max_decimal_bytes = 64;
  if (stored.size() > max_decimal_bytes) return "an integer of the bytes " + string_text(stored);
  Bytes bytes(stored.size());
  stored.read(0, bytes);
  const bool is_negative = bytes.back() >= std::byte{0x80};
  for (unsigned i = 0, carry = 1; is_negative && i < bytes.size(); ++i, carry >>= 8) {
    carry += std::to_integer<unsigned>(~bytes[i]);
    bytes[i] = static_cast<std::byte>(carry);
  }
  std::string digits;
  do {
    unsigned rest = 0;
    for (std::size_t i = bytes.size(); i-- > 0;) {
      rest = (rest << 8) | std::to_integer<unsigned>(bytes[i]);
      bytes[i] = static_cast<std::byte>(rest / 10);
      rest %= 10;
    }
    digits += static_cast<char>('0' + rest);
  } while (std::ranges::count(bytes, std::byte{0}) < std::ssize(bytes));
  if (is_negative) digits += '-';
  return {digits.rbegin(), digits.rend()};
}

/// Spells out the parts of a dtype, such as a record's fields or a date's unit.
class DTypeSpeller {
 public:
  explicit DTypeSpeller(const Region& pickle) : pickle_(pickle) {}

  /// A dtype's state has a version, the byte order, a subarray, names, fields, three numbers that
  /// follow from those, and metadata.
  std::string details_of(const PickleValue& dtype, unsigned depth = 0) {
    std::string text;
    for (const std::size_t index : {2U, 4U, 8U}) {
      if (dtype.state == nullptr || index >= dtype.state->items.size()) break;
      const PickleValue& part = *dtype.state->items[index];
      if (part.kind != PickleValue::Kind::none) text += spell(part, depth + 1);
    }
    return text;
  }

 private:
  std::string spell(const PickleValue& value, unsigned depth) {
    if (depth > max_depth || ++parts_ > max_parts) throw BadInput("its dtype is too intricate");
    if (is_bytes(value)) return string_text(bytes_in(value, pickle_));
    if (std::optional<std::string> text = scalar_text(value, pickle_)) return *std::move(text);
    if (function_of(value.callee) == "dtype") {
      return item_of(value.state, 1).text + item_of(value.arguments, 0).text +
             details_of(value, depth);
    }
    if (value.kind == PickleValue::Kind::call) throw BadInput("its dtype holds an object");
    const auto each = [&](const PickleValue* part) { return spell(*part, depth + 1); };
    return '(' + join(value.items, " ", each) + join(value.entries, " ", each) + ')';
  }

  static constexpr unsigned max_depth = 64;
  static constexpr unsigned max_parts = 20'000;

  const Region& pickle_;
  unsigned parts_ = 0;
};

/// The whole of `data` must be the array, so that no byte goes uncompared.
StoredTensor whole_array(const std::string& key, const Region& data, const ElementType& type,
                         const Shape& shape, const Shape& strides) {
  if (data.size() != stored_size(type, shape))
    throw BadInput("its {} do not fit shape {}", counted(data.size(), "byte"), to_text(shape));
  return stored_tensor(key, data, type, shape, strides);
}

}  // namespace

const PickleValue& item_of(const PickleValue* sequence, std::size_t index) {
  if (sequence == nullptr || index >= sequence->items.size())
    throw BadInput("its arguments are incomplete");
  return *sequence->items[index];
}

std::uint64_t count_of(const PickleValue& value) {
  if (value.kind != PickleValue::Kind::integer || value.integer < 0)
    throw BadInput("a size, a stride or an offset is negative, or is no integer");
  return static_cast<std::uint64_t>(value.integer);
}

Shape counts_of(const PickleValue& sequence) {
  if (sequence.kind != PickleValue::Kind::sequence || sequence.items.size() > max_dimensions)
    throw BadInput("a shape must be a list of at most {} sizes", max_dimensions);
  Shape counts;
  for (const PickleValue* item : sequence.items) counts.push_back(count_of(*item));
  return counts;
}

std::string_view function_of(const PickleValue* callee) {
  if (callee == nullptr || callee->kind != PickleValue::Kind::global) return {};
  return std::string_view(callee->text).substr(callee->text.rfind('.') + 1);
}

bool is_bytes(const PickleValue& value) {
  if (value.kind != PickleValue::Kind::call) return value.kind == PickleValue::Kind::bytes;
  const std::vector<const PickleValue*>& arguments = value.arguments->items;
  if (function_of(value.callee) == "bytes") return arguments.empty();
  return value.callee->text == "_codecs.encode" && arguments.size() == 2 &&
         arguments[0]->kind == PickleValue::Kind::text && arguments[1]->text == "latin1";
}

Region bytes_in(const PickleValue& value, const Region& pickle) {
  // Python 2 pickled bytes as text.
  if (!is_bytes(value) && value.kind != PickleValue::Kind::text)
    throw BadInput("its elements are not stored as bytes");
  if (value.kind != PickleValue::Kind::call)
    return pickle.part(value.place.first, value.place.count);
  if (value.arguments->items.empty()) return {};
  return from_latin1(bytes_in(item_of(value.arguments, 0), pickle));
}

std::optional<std::string> scalar_text(const PickleValue& value, const Region& pickle) {
  using Kind = PickleValue::Kind;
  const auto bits = static_cast<std::uint64_t>(value.integer);
  switch (value.kind) {
    case Kind::none:
      return "None";
    case Kind::boolean:
      return number_text(bits, DType::boolean);
    case Kind::integer:
      return number_text(bits, DType::i64);
    case Kind::long_integer:
      return long_integer_text(pickle.part(value.place.first, value.place.count));
    case Kind::real:
      return number_text(bits, DType::f64);
    case Kind::text:
      return string_text(value.text.size() == value.place.count ? Region::of_text(value.text)
                                                                : bytes_in(value, pickle));
    case Kind::global:
      return value.text;
    default:
      return std::nullopt;
  }
}

std::string numpy_scalar_text(const PickleValue& dtype, const PickleValue& contents,
                              const Region& pickle) {
  const ElementType type = pickled_element_type(dtype, pickle);
  const Region bytes = bytes_in(contents, pickle);
  if (type.foreign_name.empty() && bytes.size() == type.size()) {
    std::uint64_t bits = bytes.number(0, type.size());
    if (type.is_big_endian) bits = __builtin_bswap64(bits) >> (64 - (8 * type.size()));
    if (!is_floating(type.dtype) || std::isnan(real_value(bits, type.dtype)))
      return number_text(bits, type.dtype);
    // Widening is exact, so float32's 0.1 and Python's get different texts.
    return number_text(std::bit_cast<std::uint64_t>(real_value(bits, type.dtype)), DType::f64);
  }
  constexpr std::uint64_t max_spelled_bytes = 1 << 12;
  if (type.foreign_name.starts_with('U') && bytes.size() % 4 == 0 &&
      bytes.size() <= max_spelled_bytes) {
    std::u32string letters(bytes.size() / 4, U' ');
    bytes.read(0, std::as_writable_bytes(std::span(letters)));
    const auto is_unicode = [](char32_t code) {
      return code < 0xD800 || (code > 0xDFFF && code <= 0x10FFFF);
    };
    if (std::ranges::all_of(letters, is_unicode))
      return string_text(Region::of_text(Path(letters).native()));  // a path converts to UTF-8
  }
  constexpr std::uint64_t max_hex_bytes = 32;
  const std::string name =
      type.foreign_name.empty() ? std::string(name_of(type.dtype)) : type.foreign_name;
  if (bytes.size() > max_hex_bytes) {
    Sha256 digest;
    bytes.stream([&](std::span<const std::byte> piece) { digest.add(piece); });
    return formatted("{} with SHA-256 {}", name, digest.finish());
  }
  std::string text = name + " of the bytes ";
  for (std::uint64_t i = 0; i < bytes.size(); ++i) text += formatted("{:02x}", bytes.number(i, 1));
  return text;
}

std::optional<std::string> date_text(const PickleValue& value, const Region& pickle) {
  if (value.callee == nullptr) return std::nullopt;
  const bool is_time = value.callee->text == "datetime.time";
  if ((!is_time && !value.callee->text.starts_with("datetime.date")) ||
      value.arguments->items.empty() || !is_bytes(*value.arguments->items[0]))
    return std::nullopt;
  const Region bytes = bytes_in(*value.arguments->items[0], pickle);
  if (is_time ? bytes.size() != 6 : bytes.size() != 4 && bytes.size() != 10) return std::nullopt;
  const auto at = [&](std::uint64_t index) { return bytes.number(index, 1); };
  const auto time_from = [&](std::uint64_t i) {
    const std::string time = formatted("{:02}:{:02}:{:02}", at(i), at(i + 1), at(i + 2));
    const std::uint64_t microseconds = (at(i + 3) << 16) | (at(i + 4) << 8) | at(i + 5);
    return microseconds == 0 ? time : time + formatted(".{:06}", microseconds);
  };
  if (is_time) return time_from(0);
  const std::string date = formatted("{:04}-{:02}-{:02}", (at(0) << 8) | at(1), at(2), at(3));
  return bytes.size() == 4 ? date : date + ' ' + time_from(4);
}

ElementType torch_element_type(const PickleValue& global) {
  std::string name = lowercase(function_of(&global));
  if (name.ends_with("storage")) name.resize(name.size() - 7);
  const std::map<std::string_view, DType> old_names{
      {"byte", DType::u8}, {"untyped", DType::u8}, {"char", DType::i8},  {"short", DType::i16},
      {"int", DType::i32}, {"long", DType::i64},   {"float", DType::f32}};
  if (old_names.contains(name)) return {old_names.at(name)};
  if (const std::optional<DType> dtype = find_compared_dtype(name)) return {*dtype};
  if (name == "complexfloat" || name == "complex64") return {DType::f32, 2, "complex64"};
  if (name == "complexdouble" || name == "complex128") return {DType::f64, 2, "complex128"};
  if (name == "complex32") return {DType::f16, 2, name};
  if (name == "bcomplex32") return {DType::bf16, 2, name};
  if (name == "qint32") return {DType::i32, 1, name};
  if (name == "bits16") return {DType::u8, 2, name};
  for (const std::string_view one_byte : {"float8", "float4", "qint8", "quint", "bits"}) {
    if (name.starts_with(one_byte)) return {.foreign_name = name};
  }
  throw BadInput("its dtype {} is not supported", quote(global.text));
}

ElementType pickled_element_type(const PickleValue& dtype, const Region& pickle) {
  const PickleValue& code = item_of(dtype.arguments, 0);
  const std::string& order = item_of(dtype.state, 1).text;
  if (code.kind == PickleValue::Kind::global) {  // a scalar type of ml_dtypes
    const std::string name(function_of(&code));
    if (const std::optional<DType> known = find_compared_dtype(name))
      return {.dtype = *known, .is_big_endian = order == ">"};
    return {.parts = count_of(item_of(dtype.state, 5)),
            .foreign_name = order == ">" ? order + name : name};
  }
  ElementType type = numpy_element_type(order + code.text);
  const std::string details = DTypeSpeller(pickle).details_of(dtype);
  if (details.empty() || code.text.find_first_of("biufc") == 0) return type;
  return {.parts = type.size(),
          .foreign_name = abridged(Region::of_text(order + code.text + details)),
          .is_number = false};
}

StoredTensor array_from_state(const std::string& key, const PickleValue& state,
                              const Region& pickle) {
  const Shape shape = counts_of(item_of(&state, 1));
  return whole_array(key, bytes_in(item_of(&state, 4), pickle),
                     pickled_element_type(item_of(&state, 2), pickle), shape,
                     item_of(&state, 3).integer != 0 ? column_major_strides(shape) : Shape{});
}

StoredTensor array_from_buffer(const std::string& key, const PickleValue& arguments,
                               const Region& pickle) {
  const Shape stored = counts_of(item_of(&arguments, 2));
  const std::string& order = item_of(&arguments, 3).text;
  Shape shape = stored;
  Shape strides = order == "F" ? column_major_strides(shape) : reference::row_major_strides(shape);
  if (order == "K") {
    const Shape axes = counts_of(item_of(&arguments, 4));
    Shape identity(stored.size());
    std::iota(identity.begin(), identity.end(), 0);
    if (!std::ranges::is_permutation(axes, identity))
      throw BadInput("its order of axes does not fit its shape");
    const Shape stored_strides = strides;
    for (std::size_t axis = 0; axis < axes.size(); ++axis) {
      shape[axis] = stored[axes[axis]];
      strides[axis] = stored_strides[axes[axis]];
    }
  } else if (order != "C" && order != "F") {
    throw BadInput("its order {} is not supported", quote(order));
  }
  return whole_array(key, bytes_in(item_of(&arguments, 0), pickle),
                     pickled_element_type(item_of(&arguments, 1), pickle), shape, strides);
}

}  // namespace samebits
