// A PTX module as it is written: names are resolved, but no instruction has a meaning yet.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "harness/core/error.hpp"

namespace samebits::emulator {

/// A kernel has something that the emulator does not model exactly. Others may still run.
class NotModelled : public CannotRun {
 public:
  using CannotRun::CannotRun;
};

inline constexpr std::size_t most_ptx_bytes = 64 << 20;
inline constexpr std::size_t most_registers = 1 << 16;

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
  std::int64_t offset = 0;  ///< of an address
};

/// Where a statement came from. Code from the toolkit's headers counts as the line that called it.
struct SourceLine {
  std::string file;
  unsigned line = 0;  ///< 0 without line information
};

struct Statement {
  unsigned line = 0;
  std::optional<Term> guard;
  std::string opcode;  ///< with its modifiers, as in "mul.wide.u32"
  std::vector<Operand> operands;
  SourceLine source;

  /// The opcode without its modifiers.
  [[nodiscard]] std::string_view mnemonic() const {
    return std::string_view(opcode).substr(0, opcode.find('.'));
  }

  [[nodiscard]] bool is_one_of(std::initializer_list<std::string_view> mnemonics) const {
    return std::ranges::count(mnemonics, mnemonic()) > 0;
  }

  /// "sum.cu:12, PTX line 80", or "PTX line 80".
  [[nodiscard]] std::string place() const;

  void for_each_term(const auto& visit) {
    if (guard) visit(*guard);
    for (auto& operand : operands) std::ranges::for_each(operand.terms, visit);
  }
};

struct Variable {
  std::string name;
  std::size_t size = 0;
  std::vector<std::byte> contents;  ///< those that its initialiser gives
  char kind = 'b';                  ///< of its type: b, u, s or f
  bool is_argument = false;         ///< a .param of a call
  bool is_dynamic = false;          ///< shared memory whose size the launch gives
};

/// A kernel, or a function.
struct Entry {
  std::string name;
  std::vector<Variable> parameters;
  std::vector<Variable> shared;
  std::vector<Variable> globals;        ///< empty until standalone() adds those that it uses
  std::vector<unsigned> register_bits;  ///< by register number; 1 for a predicate
  std::vector<Variable> locals;         ///< of each thread: .local, and the arguments of calls
  std::size_t formals = 0;  ///< how many of a function's locals are its results and parameters
  std::uint64_t most_threads = 1024;                           ///< in a block, by .maxntid
  std::optional<std::array<std::uint64_t, 3>> required_block;  ///< by .reqntid
  std::map<std::string, std::size_t, std::less<>> labels;
  std::vector<Statement> statements;
};

struct Ptx {
  std::vector<Entry> kernels;
  std::vector<Entry> functions;
  std::vector<Variable> shared;
  std::vector<Variable> globals;  ///< .global and .const, unless they hold addresses
};

/// Throws CannotRun, naming the line, for text that it cannot read.
Ptx parse_ptx(std::string_view text);

}  // namespace samebits::emulator
