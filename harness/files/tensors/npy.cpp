#include "harness/files/tensors/npy.hpp"

#include <algorithm>
#include <string_view>
#include <vector>

#include "harness/core/error.hpp"
#include "harness/core/numbers.hpp"
#include "harness/core/text.hpp"
#include "harness/files/tensors/numpy_types.hpp"
#include "harness/files/tensors/torch_file.hpp"

namespace samebits {
namespace {

constexpr std::size_t max_header_bytes = 1 << 16;
constexpr unsigned max_header_depth = 64;

/// A Python literal in the header. A dictionary's items are its keys and values in turn.
struct Literal {
  std::string_view text;  ///< a string without its quotes, or anything else as it is written
  std::vector<Literal> items;

  [[nodiscard]] const Literal& at(std::size_t index) const {
    if (index >= items.size()) throw BadInput("its header is damaged");
    return items[index];
  }

  [[nodiscard]] const Literal& value_of(std::string_view key) const {
    for (std::size_t i = 0; i < items.size(); i += 2) {
      if (items[i].text == key) return at(i + 1);
    }
    throw BadInput("its header has no {}", key);
  }
};

/// Takes one literal off the front of `rest`.
Literal take_literal(std::string_view& rest, unsigned depth = 0) {
  const auto skip = [&](std::size_t count) {
    if (count >= rest.size() || depth > max_header_depth) throw BadInput("its header is damaged");
    rest.remove_prefix(count);
  };
  constexpr std::string_view separators = " \t\r\n,:";
  skip(rest.find_first_not_of(separators));
  const std::string_view start = rest;
  Literal literal;
  if (rest[0] == '\'' || rest[0] == '"') {
    for (skip(1); rest[0] != start[0];) skip(rest[0] == '\\' ? 2 : 1);
    rest.remove_prefix(1);
    return {.text = start.substr(1, start.size() - rest.size() - 2)};
  }
  if (rest.find_first_of("([{") == 0) {
    for (skip(1); skip(rest.find_first_not_of(separators)), rest.find_first_of(")]}") != 0;)
      literal.items.push_back(take_literal(rest, depth + 1));
    rest.remove_prefix(1);
  } else {
    skip(rest.find_first_of(" ,:)]}", 1));
  }
  literal.text = start.substr(0, start.size() - rest.size());
  return literal;
}

Shape shape_in(const Literal& tuple) {
  if (!tuple.text.starts_with('(')) throw BadInput("its header is damaged");
  Shape shape;
  for (const Literal& size : tuple.items)  // Python 2 wrote an L after a long integer
    shape.push_back(
        parse_unsigned("a size in the shape", size.text.substr(0, size.text.find('L'))));
  return shape;
}

/// A record is described by a list of its fields, each with a name, a type and perhaps a shape.
/// Nothing if an element holds a Python object, in which case the array is pickled.
std::optional<ElementType> npy_element_type(const Literal& description) {
  if (description.text == "|O") return std::nullopt;
  if (!description.text.starts_with('[')) return numpy_element_type(description.text);
  ElementType record{.parts = 0,
                     .foreign_name = abridged(Region::of_text(std::string(description.text))),
                     .is_number = false};
  for (const Literal& field : description.items) {
    const std::optional<ElementType> type = npy_element_type(field.at(1));
    if (!type) return std::nullopt;
    record.parts += stored_size(*type, field.items.size() > 2 ? shape_in(field.at(2)) : Shape{});
    stored_size(record, {});  // refuses a sum that could overflow
  }
  return record;
}

}  // namespace

std::string npy_header(DType dtype, const Shape& shape) {
  std::string text =
      formatted("{{'descr': '{}{}', 'fortran_order': False, 'shape': ({}{}), }}",
                size_of(dtype) == 1 ? '|' : '<', numpy_type_code(dtype),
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

std::uint64_t read_npy(const Region& file, Contents& contents) {
  if (!file.head(npy_magic.size()).starts_with(npy_magic)) throw BadInput("it is not a .npy file");
  const std::uint64_t version = file.number(npy_magic.size(), 1);
  if (version < 1 || version > 3) throw BadInput(".npy version {} is not supported", version);
  const std::size_t size_bytes = version == 1 ? 2 : 4;
  const std::uint64_t size = file.number(npy_magic.size() + 2, size_bytes);
  if (size > max_header_bytes)
    throw BadInput("its header is longer than the limit of {} bytes", max_header_bytes);
  const std::uint64_t start = npy_magic.size() + 2 + size_bytes;
  const std::string header = file.text(start, size);

  std::string_view rest = header;
  const Literal fields = take_literal(rest);
  const std::optional<ElementType> type = npy_element_type(fields.value_of("descr"));
  const Shape shape = shape_in(fields.value_of("shape"));
  const std::string_view order = fields.value_of("fortran_order").text;
  if (order != "True" && order != "False") throw BadInput("its header is damaged");
  const Region data = file.part(start + size, file.size() - start - size);
  if (!type) {
    // The pickle's reader seeks, so a compressed member is held in memory.
    if (data.is_sequential()) require_memory(data.size(), "a compressed array of objects");
    return start + size +
           read_pickle(data.is_sequential() ? Region::of_text(data.head(data.size())) : data,
                       contents);
  }
  contents.add_tensor(stored_tensor("", data, *type, shape,
                                    order == "True" ? column_major_strides(shape) : Shape{}));
  return start + size + stored_size(*type, shape);
}

}  // namespace samebits
