#include "harness/files/states/printed_states.hpp"

#include <algorithm>
#include <array>
#include <optional>

#include "harness/core/error.hpp"
#include "harness/core/numbers.hpp"
#include "harness/core/printout.hpp"
#include "harness/core/text.hpp"
#include "harness/core/text_file.hpp"

namespace samebits {
namespace {

/// Paddle prints the device, the seed, the offset, and then the address and state of a CPU engine.
std::optional<SavedState> printed_paddle_state(std::string_view text) {
  const std::vector<std::string_view> words = split(trimmed(text), ' ');
  if (words.size() < 4 || !words[3].starts_with("0x")) return std::nullopt;
  if (std::ranges::count_if(words, [](std::string_view word) { return word.starts_with("0x"); }) >
      1)
    throw BadInput("put each of Paddle's printed states in a file of its own");
  return SavedState{.format = StateFormat::paddle,
                    .state = {parse_seed(words[1]), parse_unsigned("the offset", words[2])},
                    .device = parse_integer("the device", words[0])};
}

SavedState printed_torch_state(const Printed& tensor) {
  std::string bytes;
  for (const std::string& word : tensor.words()) {
    if (word == ellipsis) {
      throw BadInput(
          "the printed state has \"...\" in place of some bytes. PyTorch prints a GPU's state "
          "whole, "
          "so this may be the CPU's: print torch.cuda.get_rng_state()");
    }
    const std::uint64_t byte = parse_unsigned("a byte of a printed state", word);
    if (byte > 0xFF) throw BadInput("a printed state is a list of bytes, and {} is not one", byte);
    bytes += static_cast<char>(byte);
  }
  if (std::ranges::count(std::array<std::size_t, 4>{8, 16, 808, 816}, bytes.size()) == 0) {
    throw BadInput("a printed state of {} is the wrong size. PyTorch's have 816, 808, 16 or 8",
                   counted(bytes.size(), "byte"));
  }
  return decode_raw_state(bytes);
}

void add_torch_states(const Printed& list, std::vector<SavedState>& states) {
  if (!list.items.empty() && std::ranges::all_of(list.items, &Printed::is_list)) {
    for (const Printed& item : list.items) add_torch_states(item, states);
  } else if (list.depth() > 1) {
    throw BadInput("there are numbers outside the brackets of the printed states");
  } else {
    states.push_back(printed_torch_state(list));
  }
}

}  // namespace

bool is_printout(std::string_view bytes) {
  if (bytes.size() == 8)
    return bytes.find_first_not_of("0123456789, \r\n") == std::string_view::npos;
  if (bytes.size() == 16 &&
      !std::ranges::all_of(bytes, [](char letter) { return letter >= '\t' && letter <= '~'; }))
    return false;
  const std::string text = decode_text(bytes);
  return text.find_first_of(std::string_view("\0\xFF", 2)) == std::string::npos &&
         !trimmed(text).empty() && !is_json_state(bytes);
}

std::vector<SavedState> read_printed_states(std::string_view bytes, const std::string& source) {
  const std::string text = decode_text(bytes);
  try {
    if (const std::optional<SavedState> paddle = printed_paddle_state(text)) return {*paddle};
    std::vector<SavedState> states;
    add_torch_states({.items = read_printout(text).items}, states);
    return states;
  } catch (const BadInput& error) {
    throw BadInput("{}: it is text, but not a printed generator state: {}", source, error.what());
  }
}

}  // namespace samebits
