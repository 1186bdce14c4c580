#include "harness/emulator/ptx/function_reader.hpp"

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "harness/core/text.hpp"
#include "harness/emulator/ptx/declarations.hpp"

namespace samebits::emulator {
namespace {

constexpr std::size_t max_scope_depth = 64;

bool only_advises_ptxas(std::string_view attribute) {
  return is_among(attribute, {".maxnreg", ".minnctapersm", ".maxnctapersm", ".maxclusterrank",
                              ".noreturn", ".abi_preserve", ".abi_preserve_control"});
}

/// Inline assembly and calls open scopes that reuse names.
struct Scope {
  std::size_t first_statement = 0;
  std::unordered_map<std::string, Term> names;

  /// `.reg .b32 %r<9>` declares %r0 to %r8: by prefix, the first number and the count.
  std::unordered_map<std::string, std::pair<std::uint64_t, std::uint64_t>> register_runs;

  std::map<std::string, std::size_t> labels;

  [[nodiscard]] std::optional<Term> find(const std::string& word) const {
    if (const auto found = names.find(word); found != names.end()) return found->second;
    const std::size_t digits = word.find_last_not_of("0123456789") + 1;
    // A prefix may itself end in a digit. A register's number has at most seven digits.
    for (std::size_t cut = std::max(digits + 7, word.size()) - 7; cut < word.size(); ++cut) {
      const auto run = register_runs.find(word.substr(0, cut));
      if (run == register_runs.end()) continue;
      const std::uint64_t number = std::stoul(word.substr(cut));
      if (number < run->second.second)
        return Term{Term::Kind::reg, run->second.first + number, word};
    }
    return std::nullopt;
  }
};

class FunctionReader {
 public:
  FunctionReader(Lexer& in, SourceMap& sources, Opcodes& opcodes, Function& function)
      : in_(in), sources_(sources), opcodes_(opcodes), function_(function), scopes_(1) {}

  bool read(bool is_kernel) {
    if (is_kernel) {
      kernel_signature();
    } else {
      function_signature();
    }
    while (in_.peek() != "{") {
      if (in_.take_if(";")) return false;
      attribute();
    }
    function_.has_signature = true;
    body();
    return true;
  }

 private:
  /// Calls `read` for each item of a list in parentheses, if one follows.
  void parenthesised(const auto& read) {
    if (!in_.take_if("(")) return;
    for (bool first = true; !in_.take_if(")"); first = false) {
      if (!first) in_.expect(",");
      read();
    }
  }

  void declare_local() {
    const Variable& local = function_.locals.emplace_back(read_variable(in_));
    scopes_.back().names[local.name] = {Term::Kind::local, function_.locals.size() - 1, local.name};
  }

  void function_signature() {
    const auto formal = [&] {
      if (in_.take_if(".reg")) {
        declare_register(read_type_bits(in_));
        return;
      }
      in_.expect(".param");
      declare_local();
    };
    parenthesised(formal);
    function_.name = in_.take();
    parenthesised(formal);
    function_.formals = function_.locals.size();
  }

  void kernel_signature() {
    function_.name = in_.take();
    parenthesised([&] {
      in_.expect(".param");
      function_.parameters.push_back(read_variable(in_));
    });
  }

  /// An unknown attribute may change what a launch means, as those of clusters do, so it refuses
  /// the function.
  void attribute() {
    const unsigned line = in_.line();
    const std::string_view word = in_.take();
    if (word == ".pragma") {
      skip_declaration(in_);
    } else if (word == ".maxntid" || word == ".reqntid") {
      std::array<std::uint64_t, 3> block{read_integer(in_), 1, 1};
      for (unsigned axis = 1; axis < 3 && in_.take_if(","); ++axis) block[axis] = read_integer(in_);
      function_.max_threads = block[0] * block[1] * block[2];
      if (word == ".reqntid") function_.required_block = block;
    } else if (word.starts_with('.') && function_.refusal.empty() && !only_advises_ptxas(word)) {
      function_.refusal =
          formatted("PTX line {}: the emulator does not model {}", line, quote(word));
    }
  }

  void body() {
    in_.expect("{");
    while (!scopes_.empty()) {
      if (in_.take_if("{")) {
        if (scopes_.size() == max_scope_depth) in_.fail("braces nest too deeply");
        scopes_.push_back({.first_statement = function_.statements.size()});
      } else if (in_.take_if("}")) {
        close_scope();
      } else if (in_.peek().starts_with('.')) {
        directive();
      } else {
        statement_or_label();
      }
    }
  }

  /// The labels of an inner scope get names that no other scope has.
  void close_scope() {
    const Scope& scope = scopes_.back();
    const std::string suffix = scopes_.size() == 1 ? "" : formatted(" {}", ++closed_scopes_);
    for (const auto& [label, index] : scope.labels) function_.labels[label + suffix] = index;
    for (Statement& statement : std::span(function_.statements).subspan(scope.first_statement)) {
      if (suffix.empty() || scope.labels.empty()) break;
      for (Operand& operand : statement.operands) {
        for (Term& term : operand.terms) {
          if (term.kind == Term::Kind::name && scope.labels.contains(term.name))
            term.name += suffix;
        }
      }
    }
    scopes_.pop_back();
  }

  void directive() {
    const std::string_view word = in_.take();
    if (word == ".loc") {
      source_ = sources_.read_location(in_);
      return;
    }
    if (word.starts_with(".reg")) {
      // Inline assembly often leaves out the space, as in ".reg.b32".
      Lexer joined(word.substr(4));
      const unsigned bits = read_type_bits(word == ".reg" ? in_ : joined);
      for (bool more = true; more; more = in_.take_if(",")) declare_register(bits);
    } else if (word == ".shared") {
      function_.shared.push_back(read_variable(in_));
    } else if (word == ".local" || word == ".param") {
      declare_local();
    } else if (word == ".pragma") {
      keeps_rolled_ |= in_.take() == "\"nounroll\"";
    } else {
      in_.fail("the emulator does not model " + quote(word));
    }
    in_.expect(";");
  }

  void declare_register(unsigned bits) {
    const std::string name(in_.take());
    const std::uint64_t first = function_.register_bits.size();
    std::uint64_t count = 1;
    if (in_.take_if("<")) {
      count = read_integer(in_);
      scopes_.back().register_runs[name] = {first, count};
      in_.expect(">");
    } else {
      scopes_.back().names[name] = {Term::Kind::reg, first, name};
    }
    if (count > max_registers - first)
      in_.fail(formatted("a kernel may have at most {} registers", grouped(max_registers)));
    function_.register_bits.resize(first + count, bits);
  }

  void statement_or_label() {
    Statement statement{.line = in_.line(), .source = source_};
    if (in_.take_if("@")) statement.guard = term();
    const std::string_view word = in_.take();
    if (in_.take_if(":")) {
      label(std::string(word), function_.statements.size());
      return;
    }
    statement.is_kept_rolled = std::exchange(keeps_rolled_, false);
    statement.opcode = &opcodes_.try_emplace(word, word).first->second;
    while (!in_.take_if(";")) {
      if (!statement.operands.empty()) in_.expect(",");
      statement.operands.push_back(operand());
    }
    if (statement.opcode->row->decoder == Decoder::indexed_branch &&
        statement.operands.size() == 2) {
      Operand& targets = statement.operands[1];
      if (targets.kind == Operand::Kind::single)
        targets = {Operand::Kind::list, branch_targets_[targets.terms[0].name]};
    }
    function_.statements.push_back(std::move(statement));
  }

  void label(const std::string& name, std::size_t next_statement) {
    if (in_.take_if(".branchtargets")) {
      branch_targets_[name] = terms();
      in_.expect(";");
    } else if (in_.peek() == ".callprototype" || in_.peek() == ".calltargets") {
      skip_declaration(in_);
    } else if (!scopes_.back().labels.emplace(name, next_statement).second) {
      in_.fail("the label " + quote(name) + " appears twice");
    }
  }

  std::vector<Term> terms() {
    std::vector<Term> list;
    for (bool more = true; more; more = in_.take_if(",")) list.push_back(term());
    return list;
  }

  std::int64_t displacement() {
    return in_.take_if("+") || in_.peek() == "-" ? static_cast<std::int64_t>(read_integer(in_)) : 0;
  }

  Operand operand() {
    Operand operand;
    if (in_.take_if("[")) {
      operand = {Operand::Kind::address, {term()}, displacement()};
      while (in_.take() != "]") continue;  // a texture's coordinates; its opcode is refused
    } else if (in_.take_if("{")) {
      operand = {Operand::Kind::vector, terms()};
      in_.expect("}");
    } else if (in_.peek() == "(") {
      operand.kind = Operand::Kind::list;
      parenthesised([&] { operand.terms.push_back(term()); });
    } else {
      operand = {Operand::Kind::single, {term()}, displacement()};
    }
    if (in_.take_if("|")) {
      operand.kind = Operand::Kind::with_predicate;
      operand.terms.push_back(term());
    }
    return operand;
  }

  Term term() {
    if (starts_a_literal(in_.peek())) return read_literal(in_);
    const bool negated = in_.take_if("!");
    const std::string word(in_.take());
    for (std::size_t depth = scopes_.size(); depth-- > 0;) {
      if (std::optional<Term> found = scopes_[depth].find(word)) {
        found->negated = negated;
        return *std::move(found);
      }
    }
    return {Term::Kind::name, 0, word, negated};
  }

  Lexer& in_;
  SourceMap& sources_;
  Opcodes& opcodes_;
  Function& function_;
  SourceLine source_;
  bool keeps_rolled_ = false;
  std::vector<Scope> scopes_;
  std::size_t closed_scopes_ = 0;
  std::map<std::string, std::vector<Term>> branch_targets_;
};

}  // namespace

bool read_function(Lexer& in, SourceMap& sources, Opcodes& opcodes, bool is_kernel,
                   Function& function) {
  return FunctionReader(in, sources, opcodes, function).read(is_kernel);
}

}  // namespace samebits::emulator
