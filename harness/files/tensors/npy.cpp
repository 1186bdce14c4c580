#include "harness/files/tensors/npy.hpp"

#include <algorithm>
#include <string_view>

#include "harness/core/error.hpp"
#include "harness/core/text.hpp"
#include "reference/order.hpp"

namespace samebits {
namespace {

constexpr std::size_t most_header_bytes = 1 << 16;

/// NumPy's code without the byte order, such as "f4".
std::string type_code(DType dtype) {
  if (dtype == DType::bf16) return "u2";
  return formatted("{}{}", name_of(dtype)[0], size_of(dtype));
}

/// The text of one value in the header's dictionary, without its quotes or parentheses.
std::string_view header_value(std::string_view header, std::string_view key) {
  const std::size_t colon = header.find(':', header.find(key));
  if (colon == std::string_view::npos) throw BadInput("its header has no {}", key);
  const std::string_view rest = trimmed(header.substr(colon + 1));
  if (rest.starts_with('[')) throw BadInput("it holds records, not numbers");
  const bool enclosed = rest.starts_with('(') || rest.starts_with('\'') || rest.starts_with('"');
  const std::size_t end = rest.find_first_of(enclosed ? ")'\"" : ",}", 1);
  if (end == std::string_view::npos) throw BadInput("its header is damaged");
  return trimmed(rest.substr(0, end).substr(enclosed ? 1 : 0));
}

}  // namespace

std::string npy_header(DType dtype, const Shape& shape) {
  std::string text =
      formatted("{{'descr': '{}{}', 'fortran_order': False, 'shape': ({}{}), }}",
                size_of(dtype) == 1 ? '|' : '<', type_code(dtype),
                join(shape, ", ", [](std::uint64_t extent) { return std::to_string(extent); }),
                shape.size() == 1 ? "," : "");
  // The data starts at a multiple of 64 bytes.
  const std::size_t prefix = npy_magic.size() + 4;
  text.resize((64 * ceil_div(prefix + text.size() + 1, 64)) - prefix, ' ');
  text.back() = '\n';
  const std::string version_and_size{1, 0, static_cast<char>(text.size() % 256),
                                     static_cast<char>(text.size() / 256)};
  return std::string(npy_magic) + version_and_size + text;
}

ElementType numpy_element_type(std::string_view description) {
  const std::string_view code = description.substr(description.empty() ? 0 : 1);
  const bool is_big_endian = description.starts_with('>');
  if (code == "V2") return {DType::bf16};
  if (code == "c8") return {DType::f32, 2, "complex64", is_big_endian};
  if (code == "c16") return {DType::f64, 2, "complex128", is_big_endian};
  for (const DType dtype : all_dtypes) {
    if (dtype != DType::bf16 && code == type_code(dtype))
      return {.dtype = dtype, .is_big_endian = is_big_endian};
  }
  throw BadInput("its dtype {} is not supported", quote(description));
}

Shape column_major_strides(const Shape& shape) {
  Shape strides = reference::row_major_strides(Shape(shape.rbegin(), shape.rend()));
  std::ranges::reverse(strides);
  return strides;
}

StoredTensor read_npy(const Region& file, std::string key) {
  if (!file.head(npy_magic.size()).starts_with(npy_magic)) throw BadInput("it is not a .npy file");
  const std::uint64_t version = file.number(npy_magic.size(), 1);
  if (version < 1 || version > 3) throw BadInput(".npy version {} is not supported", version);
  const std::size_t size_bytes = version == 1 ? 2 : 4;
  const std::uint64_t size = file.number(npy_magic.size() + 2, size_bytes);
  if (size > most_header_bytes)
    throw BadInput("its header is longer than the limit of {} bytes", most_header_bytes);
  const std::uint64_t start = npy_magic.size() + 2 + size_bytes;
  const std::string header = file.text(start, size);

  const ElementType type = numpy_element_type(header_value(header, "descr"));
  std::string sizes(header_value(header, "shape"));
  std::erase(sizes, 'L');  // Python 2 wrote its long integers so
  const Shape shape = parse_shape(sizes);
  const std::string_view order = header_value(header, "fortran_order");
  if (order != "True" && order != "False") throw BadInput("its header is damaged");
  const Region data = file.part(start + size, file.size() - start - size);
  StoredTensor tensor = stored_tensor(std::move(key), data, type, shape,
                                      order == "True" ? column_major_strides(shape) : Shape{});
  if (data.size() > element_count(tensor.shape, tensor.dtype) * size_of(tensor.dtype))
    throw BadInput("more follows its first array, and only one is read");
  return tensor;
}

}  // namespace samebits
