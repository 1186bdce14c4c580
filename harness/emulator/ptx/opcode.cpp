#include "harness/emulator/ptx/opcode.hpp"

#include <algorithm>

#include "harness/core/text.hpp"

namespace samebits::emulator {
namespace {

/// The types of the PTX ISA, "Fundamental Types" and "Alternate Floating-Point Data Formats".
bool is_type(std::string_view word) {
  if (is_among(word, {"pred", "f16x2", "f32x2", "bf16", "bf16x2", "tf32", "e4m3", "e5m2", "e4m3x2",
                      "e5m2x2", "e2m3x2", "e3m2x2", "e2m1x2", "ue8m0x2", "u16x2", "s16x2"}))
    return true;
  return is_among(word.substr(0, 1), {"b", "u", "s", "f"}) &&
         is_among(word.substr(1), {"2", "4", "8", "16", "32", "64", "128"});
}

}  // namespace

bool is_among(std::string_view word, WordList words) {
  return std::find(words.begin(), words.end(), word) != words.end();
}

Opcode::Opcode(std::string_view written)
    : text(written), mnemonic(text.substr(0, text.find('.'))), row(&find_mnemonic(mnemonic)) {
  const std::vector<std::string_view> parts = split(text, '.');
  for (std::size_t i = 1; i < parts.size(); ++i)
    (is_type(parts[i]) ? types : modifiers).push_back(parts[i]);
}

bool Opcode::has_modifier(WordList wanted) const {
  return std::ranges::find_first_of(modifiers, wanted) != modifiers.end();
}

bool Opcode::has_type(WordList wanted) const {
  return std::ranges::find_first_of(types, wanted) != types.end();
}

bool Opcode::writes_first_operand() const {
  if (row->roles == Roles::result_first_if_red) return has_modifier({"red"});
  if (row->roles == Roles::result_first_if_asked)
    return has_modifier({"arrive", "arrive_drop", "test_wait", "try_wait", "pending_count"});
  return row->roles != Roles::sources_only;
}

std::string_view Opcode::take_modifier(WordList wanted) {
  std::string_view found;
  for (const std::string_view modifier : modifiers) {
    if (is_among(modifier, wanted)) found = modifier;
  }
  std::erase_if(modifiers, [&](std::string_view modifier) { return is_among(modifier, wanted); });
  return found;
}

bool Opcode::means_the_same_as(const Opcode& other) const {
  const auto in_order = [](std::vector<std::string_view> words) {
    std::ranges::stable_sort(words, {}, [](std::string_view word) -> std::string_view {
      if (word == "col") return "row";
      return word.starts_with("shared") ? "global" : word;
    });
    return words;
  };
  return mnemonic == other.mnemonic && types == other.types &&
         in_order(modifiers) == in_order(other.modifiers);
}

std::string Opcode::spelling() const {
  std::string whole(mnemonic);
  for (const std::string_view modifier : modifiers) whole.append(".").append(modifier);
  for (const std::string_view type : types) whole.append(".").append(type);
  return whole;
}

}  // namespace samebits::emulator
