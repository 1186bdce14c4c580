// The instruction set: each opcode, with its modifiers, maps to a handler and operand types. An
// opcode with a space in it is a part of an instruction, which only the decoder asks for.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "harness/emulator/exec/program.hpp"

namespace samebits::emulator {

struct OperandType {
  unsigned bits;  ///< 1 for a predicate
  bool is_signed = false;
};

inline constexpr OperandType predicate{1};

/// One lane's sources, each extended to 64 bits as its type asks.
using Operands = std::array<std::uint64_t, 4>;

/// Computes one lane.
using Scalar = std::function<std::uint64_t(const Operands&)>;

struct Form {
  Handler run;
  std::vector<OperandType> types;  ///< the result, or a stored value, and then the sources
  Flow flow = Flow::compute;
  Scalar scalar;
  unsigned oldest_gpu = 75;  ///< the first compute capability that has it
  bool is_partial = false;   ///< PTX leaves the result of some operands unspecified
};

using Forms = std::map<std::string, Form, std::less<>>;

const Forms& all_forms();

/// For what is too rare to be worth a loop of its own. A form that is already there stays.
Form& define_scalar(Forms& forms, const std::string& opcode, std::vector<OperandType> types,
                    Scalar scalar);

/// The handler of such a form.
void run_scalar(Warp& warp, const Instruction& instruction);

/// Leaves in `warp.active` the lanes in which the guard is set.
Handler guard_reader();

std::uint64_t read_lane(const Warp& warp, std::uint32_t index, OperandType type, unsigned lane);
void write_lane(Warp& warp, std::uint32_t index, OperandType type, unsigned lane,
                std::uint64_t value);

/// All ones if the launch tolerates it. Otherwise throws LaneFault.
std::uint64_t unspecified_result(const Warp& warp, unsigned lane);

template <class Body>
void for_each_lane(LaneMask lanes, Body body) {
  for (; lanes != 0; lanes &= lanes - 1) body(static_cast<unsigned>(std::countr_zero(lanes)));
}

// The common instructions, each a loop that the compiler vectorises.
void add_integer_forms(Forms& forms);
void add_float_forms(Forms& forms);
void add_conversion_forms(Forms& forms);
void add_transfer_forms(Forms& forms);
void add_sine_forms(Forms& forms);  ///< speeds up two of the approximations
void add_avx2_forms(Forms& forms);  ///< speeds up mul.hi and guards

// The others.
void add_bit_instructions(Forms& forms);
void add_real_instructions(Forms& forms);
void add_approximations(Forms& forms);
void add_rounded_conversions(Forms& forms);
void add_atomics(Forms& forms);
void add_collectives(Forms& forms);

}  // namespace samebits::emulator
