// What stands in a program for a statement that the emulator cannot run.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "harness/emulator/isa/instruction_set.hpp"
#include "harness/emulator/ptx/syntax.hpp"

namespace samebits::emulator {

/// Thrown while a statement is decoded. The decoder puts a Refusal in the statement's place.
struct UnmodelledStatement {
  std::string problem;
};

/// An instruction that throws NotModelled when a thread reaches it.
struct Refusal : InstructionDef {
  Refusal(const Function& kernel, std::size_t index, std::string_view problem);

  Unsupported what;
  std::string message;
};

/// "the emulator cannot run 'tex.2d' (kernel 'blur', blur.cu:7, PTX line 30): ...".
std::string refusal_message(const Function& kernel, const Statement& statement,
                            std::string_view problem);

/// Why the emulator leaves out the whole feature that an opcode belongs to, or else nothing.
std::string_view why_left_out(const Opcode& opcode);

/// Why a special register has no value here.
std::string why_no_value(std::string_view special_register);

}  // namespace samebits::emulator
