// The dense matrix instructions of NVIDIA GPUs: their formats, their shapes, and who has them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace samebits::reference::matrix {

/// The formats of operands, and of accumulators.
enum class Format : std::uint8_t { f16, bf16, tf32, e4m3, e5m2, s8, u8, s32, f32, f64 };

/// PTX's name, such as "e4m3".
std::string_view name_of(Format format);
std::optional<Format> format_named(std::string_view name);

/// The width in a register or in memory, which for tf32 is 32.
unsigned bits_of(Format format);

enum class Family : std::uint8_t { mma, wmma, wgmma, tcgen05 };

struct Shape {
  unsigned m;
  unsigned n;
  unsigned k;

  bool operator==(const Shape&) const = default;
};

/// "m16n8k16". A shape that is only loaded or stored, such as "m8n8", has k = 0.
std::string name_of(Shape shape);
std::optional<Shape> shape_named(std::string_view name);

/// D = A · B + C, where A is m × k and B is k × n.
struct Instruction {
  Family family;
  Shape shape;
  Format a;
  Format b;
  Format c;
  Format d;
  bool saturates = false;  ///< .satfinite, for integers

  bool operator==(const Instruction&) const = default;

  /// mma.m8n8k4 on f16 is Volta's instruction. A warp does four independent products with it.
  [[nodiscard]] bool is_voltas() const { return shape == Shape{8, 8, 4} && a == Format::f16; }
};

/// PTX's opcode for mma, wmma or wgmma, with A by rows and B by columns.
std::string opcode_of(const Instruction& instruction);

/// The product that an opcode's mnemonic, shape, formats and .satfinite name, if any GPU has it.
/// Its other modifiers are ignored.
std::optional<Instruction> instruction_named(std::string_view opcode);

/// Every mma, wmma and wgmma. Those of wgmma have n = 8, and stand for all its widths.
std::vector<Instruction> all_instructions();

/// The first compute capability that has the instruction, such as 80, or nothing if none has it.
std::optional<unsigned> first_architecture(const Instruction& instruction);

bool has_instruction(unsigned architecture, const Instruction& instruction);

}  // namespace samebits::reference::matrix
