#include "harness/files/tensors/safetensors.hpp"

#include <algorithm>
#include <cctype>
#include <optional>
#include <vector>

#include "harness/core/json/json_reader.hpp"
#include "harness/core/json/json_writer.hpp"
#include "harness/core/numbers.hpp"
#include "harness/core/text.hpp"

namespace samebits {
namespace {

/// The format's own limit.
constexpr std::uint64_t max_safetensors_header_bytes = 100'000'000;

/// Nothing for a dtype whose elements are not known to fill whole bytes, such as F4 and F6_E2M3.
std::optional<ElementType> safetensors_type(const std::string& name) {
  if (const std::optional<DType> dtype = find_compared_dtype(name)) return ElementType{*dtype};
  if (name.starts_with("F8_")) return ElementType{.foreign_name = name};
  if (name == "C64") return ElementType{DType::f32, 2, "complex64"};
  return std::nullopt;
}

void add_metadata(const JsonNode& metadata, Contents& contents) {
  if (metadata.is_null()) return;
  for (const auto& [name, value] : metadata.members()) {
    const std::string key = "__metadata__/" + name;
    if (value.is_list() || value.is_object() || value.is_null()) {
      contents.add_tensor(unreadable_tensor(key, "the format allows only text as metadata"));
      contents.tensors.back().is_auxiliary = true;
    } else {
      contents.add_value({key, string_text(Region::of_text(value.text()))});
    }
  }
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

void read_safetensors(const Region& file, Contents& contents) {
  const std::uint64_t header_size = file.number(0, 8);
  if (header_size > max_safetensors_header_bytes) {
    throw BadInput("its header is longer than the limit of {} bytes",
                   grouped(max_safetensors_header_bytes));
  }
  const JsonNode header =
      JsonNode::parse(file.text(8, header_size), "its header", JsonNode::Keys::exact);
  const Region data = file.part(8 + header_size, file.size() - 8 - header_size);

  std::vector<Window> claimed;
  for (const auto& [key, node] : header.members()) {
    if (key == "__metadata__") {
      add_metadata(node, contents);
      continue;
    }
    const std::string dtype = node.at("dtype").text();
    const Shape shape = numbers_in(node.at("shape"));
    const Shape offsets = numbers_in(node.at("data_offsets"));
    node.blamed([&, &key = key] {
      if (offsets.size() != 2 || offsets[1] < offsets[0])
        throw BadInput("its data_offsets must be a start and an end");
      const Region bytes = data.part(offsets[0], offsets[1] - offsets[0]);
      claimed.push_back({offsets[0], bytes.size()});
      const std::optional<ElementType> type = safetensors_type(dtype);
      if (!type) {
        const ElementType packed{.foreign_name =
                                     formatted("{} of shape {}", dtype, to_text(shape))};
        return contents.add_tensor(stored_tensor(key, bytes, packed, {bytes.size()}));
      }
      if (const std::uint64_t size = stored_size(*type, shape); size != bytes.size()) {
        throw BadInput("its data_offsets do not fit shape {}, which takes {}", to_text(shape),
                       counted(size, "byte"));
      }
      contents.add_tensor(stored_tensor(key, bytes, *type, shape));
    });
  }
  contents.add_unclaimed(data, claimed, "tensors");
}

}  // namespace samebits
