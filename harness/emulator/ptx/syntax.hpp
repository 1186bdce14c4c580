// A PTX module as it is written: names are resolved, but no instruction has a meaning yet.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "harness/emulator/emulator.hpp"
#include "harness/emulator/ptx/opcode.hpp"

namespace samebits::emulator {

inline constexpr std::size_t max_registers = 1 << 20;

/// A register, a number, or a name such as a label, a variable or %tid.x.
struct Term {
  enum class Kind { reg, local, integer, f32, f64, name };

  Kind kind = Kind::integer;
  std::uint64_t value = 0;  ///< the register's or the local's number, or the literal's bits
  std::string name;
  bool negated = false;  ///< a predicate after `!`
};

struct Operand {
  enum class Kind { single, address, vector, list, with_predicate };

  Kind kind = Kind::single;
  std::vector<Term> terms;  ///< several for {a, b}, (a, b) and d|p
  std::int64_t offset = 0;  ///< added to an address
};

struct Statement {
  unsigned line = 0;
  std::optional<Term> guard;
  const Opcode* opcode = nullptr;  ///< shared by the statements of a module that spell it alike
  std::vector<Operand> operands;
  SourceLine source;
  std::string refusal;          ///< why a call could not be inlined
  bool is_kept_rolled = false;  ///< it follows `.pragma "nounroll"`, and so begins such a loop

  /// "sum.cu:12, PTX line 80", or "PTX line 80".
  [[nodiscard]] std::string place() const;

  void for_each_term(const auto& visit) {
    if (guard) visit(*guard);
    for (auto& operand : operands) {
      for (auto& term : operand.terms) visit(term);
    }
  }
};

/// Part of a variable's initial contents that comes from the address of another variable.
struct Relocation {
  std::size_t offset = 0;
  std::size_t size = 0;
  std::string target;
  std::uint64_t addend = 0;
  unsigned shift = 0;  ///< in an array of bytes, each element takes one byte of the address
};

struct Variable {
  std::string name;
  std::size_t size = 0;
  std::vector<std::byte> contents;  ///< as many bytes as its initialiser gives
  std::vector<Relocation> relocations;
  char kind = 'b';          ///< the first letter of its type: b, u, s or f
  bool is_dynamic = false;  ///< shared memory whose size the launch gives
};

/// A kernel or a device function.
struct Function {
  std::string name;
  std::vector<Variable> parameters;  ///< of a kernel
  std::vector<Variable> shared;
  std::vector<unsigned> register_bits;  ///< by register number; 1 for a predicate
  std::vector<Variable> locals;         ///< of each thread: .local, and the arguments of calls
  std::size_t formals = 0;  ///< how many of a function's locals are its results and parameters
  std::uint64_t max_threads = 1024;                            ///< in a block, by .maxntid
  std::optional<std::array<std::uint64_t, 3>> required_block;  ///< by .reqntid
  std::map<std::string, std::size_t, std::less<>> labels;
  std::vector<Statement> statements;

  unsigned line = 0;           ///< where it starts in the PTX
  bool has_signature = false;  ///< whether its name, parameters and attributes could be read
  std::string refusal;         ///< why the emulator cannot run it, with the line; usually empty
};

using Opcodes = std::unordered_map<std::string_view, Opcode>;

/// It refers to the text that it was parsed from.
struct ParsedModule {
  std::string_view text;
  unsigned target = 0;  ///< a compute capability, such as 86
  std::vector<Function> kernels;
  std::vector<Function> functions;
  std::vector<Variable> shared;
  std::map<std::string, Variable> variables;  ///< .global and .const
  std::optional<std::vector<std::string>> global_names;
  std::string unread_code;  ///< the first problem that kept a kernel or a function from being read
  Opcodes opcodes;
};

/// Throws CannotRun, naming the line, if it cannot tell where the text's declarations end.
ParsedModule parse_module(std::string_view text);

/// The variable of that name, and every one that its addresses lead to. Throws NotModelled if one
/// of them is not a variable of the module.
std::vector<const Variable*> variables_reached(const ParsedModule& module, const std::string& name);

}  // namespace samebits::emulator
