#include "harness/files/hdf5/hdf5_types.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <vector>

#include "harness/core/text.hpp"

namespace samebits::hdf5 {
namespace {

unsigned member_count(hid_t type) { return static_cast<unsigned>(checked(H5Tget_nmembers(type))); }

/// Takes over a string that the library allocated.
std::string taken(char* text) {
  std::string copy = text != nullptr ? text : "";
  H5free_memory(text);
  return copy;
}

std::string hex_of(std::span<const std::byte> bytes) {
  return join(bytes, "",
              [](std::byte byte) { return formatted("{:02X}", std::to_integer<unsigned>(byte)); });
}

template <class T>
T copy_of(std::span<const std::byte> element) {
  if (element.size() < sizeof(T)) throw BadInput("its datatype is damaged");
  T value{};
  std::memcpy(static_cast<void*>(&value), element.data(), sizeof value);
  return value;
}

std::string members_text(hid_t type) {
  std::vector<std::string> members(member_count(type));
  for (unsigned i = 0; i < members.size(); ++i) {
    members[i] = member_name(type, i) + ": ";
    if (H5Tget_class(type) == H5T_ENUM) {
      Bytes value(H5Tget_size(type));
      checked(H5Tget_member_value(type, i, value.data()));
      members[i] += hex_of(value);
    } else {
      members[i] += formatted("{} at {}", type_text(Handle(H5Tget_member_type(type, i))),
                              H5Tget_member_offset(type, i));
    }
  }
  return '{' + join(members, ", ") + '}';
}

/// Any other enum's names give its values their meaning, so they must be compared too.
bool is_boolean_enum(hid_t type) {
  if (H5Tget_size(type) != 1 || member_count(type) != 2) return false;
  const std::string members = lowercase(members_text(type));
  return members == "{false: 00, true: 01}" || members == "{true: 01, false: 00}";
}

std::string items_text(hid_t file, hid_t type, std::span<const std::byte> items) {
  const std::size_t size = std::max<std::size_t>(H5Tget_size(type), 1);
  std::string text = "[";
  for (std::size_t at = 0; at + size <= items.size(); at += size)
    text += (at > 0 ? ", " : "") + element_text(file, type, items.subspan(at, size));
  return text + ']';
}

std::string fields_text(hid_t file, hid_t type, std::span<const std::byte> record) {
  std::vector<std::string> fields(member_count(type));
  for (unsigned i = 0; i < fields.size(); ++i) {
    const Handle field(H5Tget_member_type(type, i));
    const std::size_t offset = H5Tget_member_offset(type, i);
    if (offset > record.size() || H5Tget_size(field) > record.size() - offset)
      throw BadInput("its datatype is damaged");
    fields[i] = element_text(file, field, record.subspan(offset, H5Tget_size(field)));
  }
  return '(' + join(fields, ", ") + ')';
}

std::string reference_text(hid_t file, hid_t type, std::span<const std::byte> element) {
  if (H5Tequal(type, H5T_STD_REF_OBJ) <= 0)
    throw BadInput("it holds references to regions, which are not read");
  const auto reference = copy_of<hobj_ref_t>(element);
  if (reference == 0) return "a null reference";
  std::string name(
      static_cast<std::size_t>(checked(H5Rget_name(file, H5R_OBJECT, &reference, nullptr, 0))),
      ' ');
  checked(H5Rget_name(file, H5R_OBJECT, &reference, name.data(), name.size() + 1));
  return "a reference to " + name;
}

/// A quote inside is doubled, so that two lists of strings never have one text.
std::string string_element_text(hid_t type, std::span<const std::byte> element) {
  std::string_view string(reinterpret_cast<const char*>(element.data()), element.size());
  if (H5Tis_variable_str(type) > 0) {
    const char* const start = copy_of<const char*>(element);
    string = start != nullptr ? start : "";
  }
  return '\'' + join(split(string.substr(0, string.find_last_not_of('\0') + 1), '\''), "''") + '\'';
}

}  // namespace

std::optional<DType> number_dtype(hid_t type) {
  const std::size_t size = H5Tget_size(type);
  switch (H5Tget_class(type)) {
    case H5T_INTEGER:
      return find_dtype(formatted("{}{}", H5Tget_sign(type) == H5T_SGN_NONE ? 'u' : 'i', 8 * size));
    case H5T_FLOAT:
      return find_dtype(
          formatted("{}f{}", size == 2 && H5Tget_ebias(type) == 127 ? "b" : "", 8 * size));
    case H5T_ENUM:
      return is_boolean_enum(type) ? std::optional(DType::boolean) : std::nullopt;
    case H5T_OPAQUE:
      return size == 2 ? std::optional(DType::bf16) : std::nullopt;
    default:
      return std::nullopt;
  }
}

bool is_big_endian(hid_t type) { return H5Tget_order(type) == H5T_ORDER_BE; }

std::string member_name(hid_t type, unsigned index) {
  return taken(H5Tget_member_name(type, index));
}

bool is_indirect(hid_t type) {
  const H5T_class_t kind = H5Tget_class(type);
  if (kind == H5T_ARRAY) return is_indirect(Handle(H5Tget_super(type)));
  for (unsigned i = 0; kind == H5T_COMPOUND && i < member_count(type); ++i) {
    if (is_indirect(Handle(H5Tget_member_type(type, i)))) return true;
  }
  return kind == H5T_VLEN || kind == H5T_REFERENCE ||
         (kind == H5T_STRING && H5Tis_variable_str(type) > 0);
}

std::string type_text(hid_t type) {
  const std::string order = is_big_endian(type) ? ">" : "";
  if (const std::optional<DType> dtype = number_dtype(type))
    return order + std::string(name_of(*dtype));
  const std::size_t size = H5Tget_size(type);
  switch (const H5T_class_t kind = H5Tget_class(type)) {
    case H5T_STRING:
      return H5Tis_variable_str(type) > 0 ? "string" : formatted("S{}", size);
    case H5T_OPAQUE:
      return formatted("V{}{}", size, taken(H5Tget_tag(type)));
    case H5T_REFERENCE:
      return "reference";
    case H5T_VLEN:
      return "list of " + type_text(Handle(H5Tget_super(type)));
    case H5T_COMPOUND:
      return members_text(type);
    case H5T_ENUM:
      return type_text(Handle(H5Tget_super(type))) + members_text(type);
    case H5T_ARRAY: {
      std::vector<hsize_t> extent(static_cast<std::size_t>(checked(H5Tget_array_ndims(type))));
      checked(H5Tget_array_dims2(type, extent.data()));
      return formatted("{} of {}", to_text(Shape(extent.begin(), extent.end())),
                       type_text(Handle(H5Tget_super(type))));
    }
    case H5T_FLOAT:
      return formatted("{}float{} with bias {}", order, 8 * size, H5Tget_ebias(type));
    default:
      return formatted("{}HDF5 class {} of {}", order, static_cast<int>(kind),
                       counted(size, "byte"));
  }
}

std::string element_text(hid_t file, hid_t type, std::span<const std::byte> element) {
  if (const std::optional<DType> dtype = number_dtype(type)) {
    Bytes bytes(element.begin(), element.end());
    if (is_big_endian(type)) std::ranges::reverse(bytes);
    const std::uint64_t bits = bits_at(bytes, *dtype, 0);
    const bool is_nan = is_floating(*dtype) && std::isnan(real_value(bits, *dtype));
    return is_nan ? "nan " + hex_text(bits, *dtype) : value_text(bits, *dtype);
  }
  switch (H5Tget_class(type)) {
    case H5T_STRING:
      return string_element_text(type, element);
    case H5T_REFERENCE:
      return reference_text(file, type, element);
    case H5T_COMPOUND:
      return fields_text(file, type, element);
    case H5T_ARRAY:
      return items_text(file, Handle(H5Tget_super(type)), element);
    case H5T_VLEN: {
      const Handle item(H5Tget_super(type));
      const auto list = copy_of<hvl_t>(element);
      return items_text(file, item,
                        {static_cast<const std::byte*>(list.p), list.len * H5Tget_size(item)});
    }
    default:
      return hex_of(element);
  }
}

void free_elements(hid_t type, std::span<std::byte> elements) {
  if (elements.empty() || !is_indirect(type)) return;
  checked(H5Dvlen_reclaim(type, line_of(elements.size() / H5Tget_size(type)), H5P_DEFAULT,
                          elements.data()));
}

std::optional<Shape> shape_of(hid_t space) {
  if (H5Sget_simple_extent_type(space) == H5S_NULL) return std::nullopt;
  std::vector<hsize_t> extent(static_cast<std::size_t>(checked(H5Sget_simple_extent_ndims(space))));
  checked(H5Sget_simple_extent_dims(space, extent.data(), nullptr));
  return Shape(extent.begin(), extent.end());
}

}  // namespace samebits::hdf5
