#include "harness/emulator/decode/matrix_opcode.hpp"

#include <algorithm>
#include <optional>

#include "harness/core/text.hpp"

namespace samebits::emulator {

MatrixOpcode::MatrixOpcode(const Emitter& out)
    : out_(out), words_(split(out.statement().opcode->text, '.')) {
  words_.erase(words_.begin());
  const auto leave_out = [&](WordList words, std::string_view kind) {
    if (!take(words).empty()) out_.refuse(formatted("{} matrices have no exact model", kind));
  };
  leave_out({"sp", "sp::ordered_metadata"}, "sparse");
  leave_out({"block_scale"}, "block-scaled");
  leave_out({"s4", "u4", "e2m1", "b4x16_p64"}, "4-bit");
  leave_out({"e2m3", "e3m2", "b6x16_p32"}, "6-bit");
  leave_out({"b1"}, "single-bit");
  require({"sync"});
  take({"aligned"});
}

std::string_view MatrixOpcode::take(WordList wanted) {
  const auto found = std::ranges::find_first_of(words_, wanted);
  if (found == words_.end()) return {};
  const std::string_view word = *found;
  words_.erase(found);
  return word;
}

std::string_view MatrixOpcode::require(WordList wanted) {
  const std::string_view word = take(wanted);
  if (word.empty()) refuse();
  return word;
}

matrix::Shape MatrixOpcode::take_shape() {
  for (const std::string_view word : words_) {
    if (const std::optional<matrix::Shape> shape = matrix::shape_named(word)) {
      take({word});
      return *shape;
    }
  }
  refuse();
}

std::vector<matrix::Format> MatrixOpcode::take_formats() {
  std::vector<matrix::Format> formats;
  for (const std::string_view word : words_) {
    if (const auto format = matrix::format_named(word)) formats.push_back(*format);
  }
  std::erase_if(words_, [](std::string_view word) { return matrix::format_named(word); });
  return formats;
}

matrix::Instruction MatrixOpcode::take_product() {
  const std::optional<matrix::Instruction> product =
      matrix::instruction_named(out_.statement().opcode->text);
  if (!product) refuse();
  take_shape();
  take_formats();
  take({"satfinite"});
  if (product->d == matrix::Format::f64 && take({"rn"}).empty() &&
      !take({"rz", "rm", "rp"}).empty())
    out_.refuse("no rule is known for a product that does not round to nearest");
  return *product;
}

void MatrixOpcode::finish() const {
  if (!words_.empty()) refuse();
}

void MatrixOpcode::refuse() const { out_.refuse("it has no exact model of this instruction"); }

}  // namespace samebits::emulator
