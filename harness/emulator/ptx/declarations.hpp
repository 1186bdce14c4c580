// Reads PTX's numbers, types and variables.
#pragma once

#include <cstdint>

#include "harness/emulator/ptx/lexer.hpp"
#include "harness/emulator/ptx/syntax.hpp"

namespace samebits::emulator {

/// Shared, local and parameter variables must leave room between them in 32-bit addresses.
inline constexpr std::size_t max_variable_bytes = 1 << 18;
inline constexpr std::size_t max_global_bytes = 64 << 20;

bool starts_a_literal(std::string_view token);
Term read_literal(Lexer& in);
std::uint64_t read_integer(Lexer& in);

/// Reads a type and gives its width, which is 1 for a predicate.
unsigned read_type_bits(Lexer& in);

/// Reads what follows the name of a state space, up to any initialiser.
Variable read_variable(Lexer& in, std::size_t max_bytes = max_variable_bytes);

/// Reads a whole declaration after `.global` or `.const`, with its initialiser.
Variable read_global(Lexer& in);

/// Skips a declaration through its semicolon or its closing brace.
void skip_declaration(Lexer& in);

}  // namespace samebits::emulator
