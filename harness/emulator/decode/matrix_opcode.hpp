// Reads the opcode of a matrix instruction, whose modifiers may come in any order.
#pragma once

#include <string_view>
#include <vector>

#include "harness/emulator/decode/emitter.hpp"
#include "harness/emulator/isa/fragments.hpp"

namespace samebits::emulator {

/// The current statement's opcode, from which the decoder takes each word that it understands.
/// Every method refuses the statement if the words do not fit.
class MatrixOpcode {
 public:
  /// Refuses sparse, block-scaled and sub-byte instructions by name.
  explicit MatrixOpcode(const Emitter& out);

  /// The first remaining word that is among `wanted`, or else nothing.
  std::string_view take(WordList wanted);
  std::string_view require(WordList wanted);

  matrix::Shape take_shape();
  std::vector<matrix::Format> take_formats();

  /// The shape, the formats and .satfinite.
  matrix::Instruction take_product();

  /// Refuses the statement if a word is left.
  void finish() const;

  [[noreturn]] void refuse() const;

 private:
  const Emitter& out_;
  std::vector<std::string_view> words_;
};

}  // namespace samebits::emulator
