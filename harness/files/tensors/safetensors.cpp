#include "harness/files/tensors/safetensors.hpp"

#include <algorithm>
#include <cctype>

#include "harness/core/json/json_reader.hpp"
#include "harness/core/json/json_writer.hpp"
#include "harness/core/numbers.hpp"
#include "harness/core/text.hpp"

namespace samebits {
namespace {

/// The format's own limit.
constexpr std::uint64_t most_safetensors_header_bytes = 100'000'000;

ElementType safetensors_type(const std::string& name) {
  if (name.starts_with("F8_")) return {.foreign_name = name};
  if (name == "C64") return {DType::f32, 2, "complex64"};
  return {parse_dtype(name)};
}

Shape numbers_in(const JsonNode& list) {
  Shape numbers;
  for (const JsonNode& item : list.items()) {
    numbers.push_back(
        item.parsed([](const std::string& text) { return parse_unsigned("a size", text); }));
  }
  return numbers;
}

}  // namespace

std::string safetensors_header(std::string_view key, DType dtype, const Shape& shape) {
  std::string type(name_of(dtype));
  std::ranges::transform(type, type.begin(),
                         [](unsigned char c) { return static_cast<char>(std::toupper(c)); });
  const Shape offsets{0, element_count(shape, dtype) * size_of(dtype)};
  std::string header = Json::object({{key, Json::object({{"dtype", type},
                                                         {"shape", Json::list(shape)},
                                                         {"data_offsets", Json::list(offsets)}})}})
                           .one_line();
  header.pop_back();
  header.resize(ceil_div(header.size(), 8) * 8, ' ');
  const std::uint64_t size = header.size();
  return std::string(reinterpret_cast<const char*>(&size), sizeof size) + header;
}

std::vector<StoredTensor> read_safetensors(const Region& file) {
  const std::uint64_t header_size = file.number(0, 8);
  if (header_size > most_safetensors_header_bytes) {
    throw BadInput("its header is longer than the limit of {} bytes",
                   grouped(most_safetensors_header_bytes));
  }
  const JsonNode header =
      JsonNode::parse(file.text(8, header_size), "its header", JsonNode::Keys::exact);
  const Region data = file.part(8 + header_size, file.size() - 8 - header_size);

  std::vector<StoredTensor> tensors;
  std::vector<Window> places;
  for (const auto& [key, node] : header.members()) {
    if (key == "__metadata__") continue;
    const ElementType type = node.at("dtype").parsed(safetensors_type);
    const Shape shape = numbers_in(node.at("shape"));
    const Shape offsets = numbers_in(node.at("data_offsets"));
    node.blamed([&, &key = key] {
      const std::uint64_t size =
          element_count(shape, type.parts > 1 ? DType::f64 : type.dtype) * type.size();
      if (offsets.size() != 2 || offsets[1] < offsets[0] || offsets[1] - offsets[0] != size) {
        throw BadInput("its data_offsets do not fit shape {}, which takes {}", to_text(shape),
                       counted(size, "byte"));
      }
      add_tensor(tensors, stored_tensor(key, data.part(offsets[0], size), type, shape));
      if (size > 0) places.push_back({offsets[0], size});
    });
  }
  std::ranges::sort(places, {}, &Window::first);
  if (std::ranges::adjacent_find(places, [](Window a, Window b) { return a.end() > b.first; }) !=
      places.end()) {
    throw BadInput("two of its tensors overlap");
  }
  return tensors;
}

}  // namespace samebits
