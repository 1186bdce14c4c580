#include "harness/files/states/state_file.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#include "harness/core/error.hpp"
#include "harness/core/json/json_reader.hpp"
#include "harness/core/json/json_writer.hpp"
#include "harness/core/numbers.hpp"
#include "harness/core/text.hpp"
#include "harness/core/text_file.hpp"
#include "harness/files/states/printed_states.hpp"

namespace samebits {
namespace {

struct RawLayout {
  StateFormat format;
  std::size_t padding;  ///< bytes of 0xFF before the seed, left over from the MTGP32 generator
  bool has_offset;

  [[nodiscard]] std::size_t size() const { return padding + (has_offset ? 16 : 8); }
};

constexpr std::array<RawLayout, 4> raw_layouts{{
    {StateFormat::torch_816, 800, true},
    {StateFormat::torch_808, 800, false},
    {StateFormat::torch_16, 0, true},
    {StateFormat::torch_8, 0, false},
}};

const RawLayout* layout_of_size(std::size_t size) {
  const auto* const layout = std::ranges::find(raw_layouts, size, &RawLayout::size);
  return layout == raw_layouts.end() ? nullptr : layout;
}

SavedState decode_paddle(const JsonNode& json) {
  json.allow_only({"device", "seed", "offset"});
  const std::uint64_t seed = json.at("seed").parsed(parse_seed);
  const std::uint64_t offset =
      json.at("offset").parsed([](const auto& text) { return parse_unsigned("offset", text); });
  const std::int64_t device =
      json.blamed([&] { return parse_integer("device", json.text_or("device", "0")); });
  return {.format = StateFormat::paddle, .state = {seed, offset}, .device = device};
}

std::string_view hint_for(std::string_view bytes) {
  if (bytes.starts_with("PK\3\4") || bytes.starts_with("\x80\x02")) {
    return ". This looks like a torch.save file: write the state tensor's own bytes, with "
           "state.numpy().tofile(path)";
  }
  if (bytes.size() == 5056 || bytes.size() == 5048)
    return ". This is the size of the CPU generator's state";
  if (bytes.size() == 824008 || bytes.size() == 824016) {
    return ". This is the size of the MTGP32 state of PyTorch 1.1 and earlier";
  }
  return "";
}

}  // namespace

std::string_view name_of(StateFormat format) {
  constexpr std::array<std::string_view, 5> names{"torch-816", "torch-808", "torch-16", "torch-8",
                                                  "paddle"};
  return names.at(static_cast<std::size_t>(format));
}

Framework framework_of(StateFormat format) {
  return format == StateFormat::paddle ? Framework::paddle : Framework::torch;
}

StateFormat parse_writable_state_format(std::string_view name) {
  std::vector<std::string_view> names;
  for (const StateFormat format : writable_state_formats) {
    if (lowercase(name) == name_of(format)) return format;
    names.push_back(name_of(format));
  }
  unknown_word("writable state format", name, names);
}

StateFormat native_state_format(const Rules& rules) {
  if (rules.framework == Framework::paddle) return StateFormat::paddle;
  return rules.state_is_padded ? StateFormat::torch_816 : StateFormat::torch_16;
}

StateFormat successor_format(StateFormat loaded, const Rules& rules) {
  const bool is_padded = loaded == StateFormat::torch_816 || loaded == StateFormat::torch_808;
  return is_padded && rules.framework == Framework::torch ? StateFormat::torch_816
                                                          : native_state_format(rules);
}

std::string encode_state(const SavedState& saved) {
  const auto [seed, offset] = saved.state;
  if (saved.format == StateFormat::paddle) {
    return Json::object({{"device", saved.device}, {"seed", seed}, {"offset", offset}}).one_line();
  }
  const RawLayout& layout = *std::ranges::find(raw_layouts, saved.format, &RawLayout::format);
  if (!layout.has_offset) throw BadInput("{} cannot hold an offset", name_of(saved.format));
  if (offset % 4 != 0) {
    throw BadInput("PyTorch would refuse this state: its offset must be a multiple of 4, not {}",
                   offset);
  }
  std::string bytes(layout.size(), '\xFF');
  std::memcpy(&bytes[layout.padding], &seed, sizeof seed);
  std::memcpy(&bytes[layout.padding + sizeof seed], &offset, sizeof offset);
  return bytes;
}

bool is_json_state(std::string_view bytes) {
  // Raw bytes can start with a brace, as seed 123 does, and text can have a raw state's size.
  const std::string text = lowercase(decode_text(bytes));
  if (text.find("\"seed\"") != std::string::npos) return true;
  return layout_of_size(bytes.size()) == nullptr && trimmed(text).starts_with('{') &&
         text.find("tensor(") == std::string::npos;
}

SavedState decode_state(std::string_view bytes, const std::string& source) {
  if (is_json_state(bytes)) return decode_paddle(JsonNode::parse(bytes, source));
  if (layout_of_size(bytes.size()) != nullptr) return decode_raw_state(bytes);
  if (is_printout(bytes)) {
    const std::vector<SavedState> states = read_printed_states(bytes, source);
    if (states.size() > 1)
      throw BadInput("{}: it holds {}, not one", source, counted(states.size(), "printed state"));
    return states[0];
  }
  throw BadInput(
      "{}: a generator state of {} bytes is the wrong size. PyTorch's have 816, 808, 16 or 8 "
      "bytes, and Paddle's is a JSON object{}",
      source, bytes.size(), hint_for(bytes));
}

SavedState decode_raw_state(std::string_view bytes) {
  const RawLayout* const layout = layout_of_size(bytes.size());
  if (layout == nullptr) throw std::logic_error("a raw state's size was not checked");
  std::uint64_t seed = 0;
  std::uint64_t offset = 0;
  std::memcpy(&seed, &bytes[layout->padding], sizeof seed);
  if (layout->has_offset)
    std::memcpy(&offset, &bytes[layout->padding + sizeof seed], sizeof offset);
  return {.format = layout->format, .state = {seed, offset}};
}

}  // namespace samebits
