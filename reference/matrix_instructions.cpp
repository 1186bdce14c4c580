#include "reference/matrix_instructions.hpp"

#include <algorithm>
#include <array>
#include <charconv>

namespace samebits::reference::matrix {
namespace {

using enum Family;
using enum Format;

constexpr std::array<std::string_view, 10> format_names{"f16", "bf16", "tf32", "e4m3", "e5m2",
                                                        "s8",  "u8",   "s32",  "f32",  "f64"};
constexpr std::array<unsigned, 10> format_bits{16, 16, 32, 8, 8, 8, 8, 32, 32, 64};

/// The format that an operand may have instead, whatever the other operand has.
Format twin_of(Format format) {
  if (format == e4m3) return e5m2;
  return format == s8 ? u8 : format;
}

/// The instructions that differ only in twin formats, in their accumulators and in saturation.
struct Group {
  Family family;
  Format operands;
  Shape shape;
  unsigned first_architecture;
};

constexpr auto groups = std::to_array<Group>({
    {mma, f16, {8, 8, 4}, 70},        {mma, f16, {16, 8, 8}, 75},
    {mma, f16, {16, 8, 16}, 80},      {mma, bf16, {16, 8, 8}, 80},
    {mma, bf16, {16, 8, 16}, 80},     {mma, tf32, {16, 8, 4}, 80},
    {mma, tf32, {16, 8, 8}, 80},      {mma, e4m3, {16, 8, 16}, 89},
    {mma, e4m3, {16, 8, 32}, 89},     {mma, s8, {8, 8, 16}, 75},
    {mma, s8, {16, 8, 16}, 80},       {mma, s8, {16, 8, 32}, 80},
    {mma, f64, {8, 8, 4}, 80},        {mma, f64, {16, 8, 4}, 90},
    {mma, f64, {16, 8, 8}, 90},       {mma, f64, {16, 8, 16}, 90},

    {wmma, f16, {16, 16, 16}, 70},    {wmma, f16, {8, 32, 16}, 70},
    {wmma, f16, {32, 8, 16}, 70},     {wmma, bf16, {16, 16, 16}, 80},
    {wmma, bf16, {8, 32, 16}, 80},    {wmma, bf16, {32, 8, 16}, 80},
    {wmma, s8, {16, 16, 16}, 72},     {wmma, s8, {8, 32, 16}, 72},
    {wmma, s8, {32, 8, 16}, 72},      {wmma, tf32, {16, 16, 8}, 80},
    {wmma, f64, {8, 8, 4}, 80},

    {wgmma, f16, {64, 8, 16}, 90},    {wgmma, bf16, {64, 8, 16}, 90},
    {wgmma, tf32, {64, 8, 8}, 90},    {wgmma, e4m3, {64, 8, 32}, 90},
    {wgmma, s8, {64, 8, 32}, 90},

    {tcgen05, f16, {64, 8, 16}, 100}, {tcgen05, bf16, {64, 8, 16}, 100},
    {tcgen05, tf32, {64, 8, 8}, 100}, {tcgen05, e4m3, {64, 8, 32}, 100},
});

/// wgmma and tcgen05 come in many widths. Those of integers grow in steps of 16 beyond 32.
bool has_shape(const Group& group, Shape shape) {
  if (group.family == mma || group.family == wmma) return shape == group.shape;
  const unsigned step = group.operands == s8 && shape.n > 32 ? 16 : 8;
  return shape.m == group.shape.m && shape.k == group.shape.k && shape.n > 0 && shape.n <= 256 &&
         shape.n % step == 0;
}

bool can_accumulate(Format operands, Format accumulator) {
  if (operands == s8 || operands == f64) return accumulator == (operands == s8 ? s32 : f64);
  return accumulator == f32 || (accumulator == f16 && (operands == f16 || operands == e4m3));
}

bool is_in(const Group& group, const Instruction& x) {
  const auto is_operand = [&](Format format) {
    return format == group.operands || format == twin_of(group.operands);
  };
  const bool may_convert = x.family == wmma || (x.is_voltas() && x.d == f32);
  return x.family == group.family && has_shape(group, x.shape) && is_operand(x.a) &&
         is_operand(x.b) && (x.a == x.b || x.family != wmma) &&
         can_accumulate(group.operands, x.c) && can_accumulate(group.operands, x.d) &&
         (x.c == x.d || may_convert) && (!x.saturates || x.d == s32);
}

}  // namespace

std::string_view name_of(Format format) { return format_names[static_cast<std::size_t>(format)]; }

std::optional<Format> format_named(std::string_view name) {
  const auto* const found = std::ranges::find(format_names, name);
  if (found == format_names.end()) return std::nullopt;
  return static_cast<Format>(found - format_names.begin());
}

unsigned bits_of(Format format) { return format_bits[static_cast<std::size_t>(format)]; }

std::string name_of(Shape shape) {
  return 'm' + std::to_string(shape.m) + 'n' + std::to_string(shape.n) +
         (shape.k == 0 ? "" : 'k' + std::to_string(shape.k));
}

std::optional<Shape> shape_named(std::string_view name) {
  const auto take_extent = [&](char letter) {
    unsigned extent = 0;
    if (name.starts_with(letter)) {
      const char* const end = name.data() + name.size();
      name = {std::from_chars(name.data() + 1, end, extent).ptr, end};
    }
    return extent;
  };
  const Shape shape{take_extent('m'), take_extent('n'), take_extent('k')};
  if (shape.m == 0 || shape.n == 0 || !name.empty()) return std::nullopt;
  return shape;
}

std::string opcode_of(const Instruction& instruction) {
  const Instruction& x = instruction;
  std::string opcode = x.family == wgmma ? "wgmma.mma_async.sync.aligned." + name_of(x.shape)
                                         : (x.family == wmma ? "wmma.mma" : "mma") +
                                               (".sync.aligned." + name_of(x.shape) + ".row.col");
  if (x.saturates) opcode += ".satfinite";
  const auto add = [&](Format format) { opcode.append(".").append(name_of(format)); };
  add(x.d);
  if (x.family != wmma || x.a != f16) {
    add(x.a);
    add(x.b);
  }
  if (x.family != wgmma) add(x.c);
  return opcode;
}

std::optional<Instruction> instruction_named(std::string_view opcode) {
  const auto take_word = [&] {
    const std::string_view word = opcode.substr(0, opcode.find('.'));
    opcode.remove_prefix(std::min(word.size() + 1, opcode.size()));
    return word;
  };
  const std::string_view mnemonic = take_word();
  if (mnemonic != "mma" && mnemonic != "wmma" && mnemonic != "wgmma") return std::nullopt;
  const Family family = mnemonic == "mma" ? mma : (mnemonic == "wmma" ? wmma : wgmma);
  Shape shape{};
  std::vector<Format> formats;  // of D, A, B and C
  bool saturates = false;
  while (!opcode.empty()) {
    const std::string_view word = take_word();
    shape = shape_named(word).value_or(shape);
    if (const std::optional<Format> format = format_named(word)) formats.push_back(*format);
    saturates = saturates || word == "satfinite";
  }
  if (family == wmma && formats.size() == 2) formats = {formats[0], f16, f16, formats[1]};
  if (family == wgmma && formats.size() == 3) formats.push_back(formats[0]);
  if (formats.size() != 4) return std::nullopt;
  const Instruction named{family, shape, formats[1], formats[2], formats[3], formats[0], saturates};
  if (!first_architecture(named)) return std::nullopt;
  return named;
}

std::vector<Instruction> all_instructions() {
  std::vector<Instruction> all;
  for (const Group& group : groups) {
    const auto add_accumulators = [&](Format a, Format b) {
      for (const Format c : {f16, f32, f64, s32}) {
        for (const Format d : {f16, f32, f64, s32}) {
          for (const bool saturates : {false, true}) {
            const Instruction one{group.family, group.shape, a, b, c, d, saturates};
            if (is_in(group, one) && std::ranges::count(all, one) == 0) all.push_back(one);
          }
        }
      }
    };
    if (group.family == tcgen05) continue;
    const std::array twins{group.operands, twin_of(group.operands)};
    for (const Format a : twins) {
      for (const Format b : twins) add_accumulators(a, b);
    }
  }
  return all;
}

std::optional<unsigned> first_architecture(const Instruction& instruction) {
  for (const Group& group : groups) {
    if (is_in(group, instruction)) return group.first_architecture;
  }
  return std::nullopt;
}

bool has_instruction(unsigned architecture, const Instruction& instruction) {
  const std::optional<unsigned> first = first_architecture(instruction);
  if (!first || architecture < *first) return false;
  if (instruction.family == wgmma) return architecture == 90;
  return instruction.family != tcgen05 || architecture < 120;
}

}  // namespace samebits::reference::matrix
