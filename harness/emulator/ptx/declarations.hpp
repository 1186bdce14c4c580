// Reads PTX's numbers, types and variables.
#pragma once

#include <cstdint>
#include <optional>

#include "harness/emulator/ptx/lexer.hpp"
#include "harness/emulator/ptx/ptx.hpp"

namespace samebits::emulator {

/// Shared, local and parameter variables must leave room between them in 32-bit addresses.
inline constexpr std::size_t most_variable_bytes = 1 << 18;
inline constexpr std::size_t most_global_bytes = 64 << 20;

bool starts_a_literal(std::string_view token);
Term read_literal(Lexer& in);
std::uint64_t read_integer(Lexer& in);

/// 1 for a predicate.
unsigned read_type_bits(Lexer& in);

/// What follows the name of a state space, up to any initialiser.
Variable read_variable(Lexer& in, std::size_t most_bytes = most_variable_bytes);

/// A whole declaration after `.global` or `.const`. Nothing if it is a texture or holds an address:
/// a kernel that uses it is refused when it is decoded.
std::optional<Variable> read_global(Lexer& in);

/// Through its semicolon or its closing brace.
void skip_declaration(Lexer& in);

}  // namespace samebits::emulator
