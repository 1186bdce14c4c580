// An opcode such as "cvt.rn.f16.f32", split into its mnemonic, modifiers and types.
#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "harness/emulator/ptx/mnemonics.hpp"

namespace samebits::emulator {

using WordList = std::initializer_list<std::string_view>;

bool is_among(std::string_view word, WordList words);

/// It refers to the text that it was made from. The parts have no dots.
struct Opcode {
  explicit Opcode(std::string_view written);

  std::string_view text;  ///< as it was written
  std::string_view mnemonic;
  std::vector<std::string_view> modifiers;
  std::vector<std::string_view> types;
  const Mnemonic* row;

  [[nodiscard]] bool is_one_of(WordList mnemonics) const { return is_among(mnemonic, mnemonics); }
  [[nodiscard]] bool has_modifier(WordList wanted) const;
  [[nodiscard]] bool has_type(WordList wanted) const;
  [[nodiscard]] bool writes_first_operand() const;

  /// Removes the modifiers that are among `wanted`, and returns the last of them, if any.
  std::string_view take_modifier(WordList wanted);

  /// Whether the two differ at most in the order of their modifiers. Among layouts, as in
  /// `mma.row.col`, and among state spaces, as in `cp.async.shared.global`, the order counts.
  [[nodiscard]] bool means_the_same_as(const Opcode& other) const;

  /// The mnemonic, the modifiers and then the types, joined by dots.
  [[nodiscard]] std::string spelling() const;
};

}  // namespace samebits::emulator
