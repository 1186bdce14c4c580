#include "harness/emulator/decode/matrix_opcode.hpp"

#include <algorithm>
#include <charconv>
#include <optional>

#include "harness/core/text.hpp"

namespace samebits::emulator {
namespace {

/// "m16n8k16", or "m8n8" with k = 0.
std::optional<matrix::Shape> shape_named(std::string_view word) {
  const auto take_extent = [&](char letter) {
    unsigned extent = 0;
    if (word.starts_with(letter)) {
      const char* const end = word.data() + word.size();
      word = {std::from_chars(word.data() + 1, end, extent).ptr, end};
    }
    return extent;
  };
  const matrix::Shape shape{take_extent('m'), take_extent('n'), take_extent('k')};
  if (shape.m == 0 || shape.n == 0 || !word.empty()) return std::nullopt;
  return shape;
}

}  // namespace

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
    if (const std::optional<matrix::Shape> shape = shape_named(word)) {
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

matrix::Instruction MatrixOpcode::take_product(matrix::Family family) {
  std::vector<matrix::Format> formats = take_formats();  // of D, A, B and C
  if (family == matrix::Family::wmma && formats.size() == 2)
    formats.insert(formats.begin() + 1, 2, matrix::Format::f16);
  if (family == matrix::Family::wgmma && formats.size() == 3) formats.push_back(formats[0]);
  if (formats.size() != 4) refuse();
  const matrix::Instruction product{.family = family,
                                    .shape = take_shape(),
                                    .a = formats[1],
                                    .b = formats[2],
                                    .c = formats[3],
                                    .d = formats[0],
                                    .saturates = !take({"satfinite"}).empty()};
  if (!matrix::first_architecture(product)) refuse();
  if (product.d == matrix::Format::f64 && take({"rn"}).empty() && !take({"rz", "rm", "rp"}).empty())
    out_.refuse("no rule is known for a product that does not round to nearest");
  return product;
}

void MatrixOpcode::finish() const {
  if (!words_.empty()) refuse();
}

void MatrixOpcode::refuse() const { out_.refuse("it has no exact model of this instruction"); }

}  // namespace samebits::emulator
