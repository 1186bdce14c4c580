#include "harness/emulator/ptx/ptx.hpp"

#include <algorithm>
#include <ranges>
#include <unordered_map>

#include "harness/core/error.hpp"
#include "harness/core/text.hpp"
#include "harness/emulator/ptx/declarations.hpp"
#include "harness/emulator/ptx/source_map.hpp"

namespace samebits::emulator {
namespace {

constexpr std::size_t deepest_scope = 64;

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
    // A prefix may itself end in a digit. No number has more than five.
    for (std::size_t cut = std::max(digits + 5, word.size()) - 5; cut < word.size(); ++cut) {
      const auto run = register_runs.find(word.substr(0, cut));
      if (run == register_runs.end()) continue;
      const std::uint64_t number = std::stoul(word.substr(cut));
      if (number < run->second.second)
        return Term{Term::Kind::reg, run->second.first + number, word};
    }
    return std::nullopt;
  }
};

class Parser {
 public:
  explicit Parser(std::string_view text) : in_(text), sources_(text) {}

  Ptx module() {
    Ptx ptx;
    while (!in_.peek().empty()) {
      const std::string_view word = in_.peek();
      if (word == ".version" || word == ".target" || word == ".file") {
        in_.skip_line();
      } else if (in_.take_if(".address_size")) {
        in_.expect("64");
      } else if (word == ".visible" || word == ".weak" || word == ".common") {
        in_.take();
      } else if (word.starts_with('.')) {
        declaration(ptx);
      } else {
        in_.fail("expected a directive, found " + quote(word));
      }
    }
    return ptx;
  }

 private:
  void declaration(Ptx& ptx) {
    const bool is_external = in_.take_if(".extern");
    if (in_.take_if(".shared")) {
      ptx.shared.push_back(read_variable(in_));
      ptx.shared.back().is_dynamic = is_external;
      in_.expect(";");
    } else if (!is_external && in_.take_if(".entry")) {
      if (std::optional<Entry> defined = kernel()) ptx.kernels.push_back(*std::move(defined));
    } else if (!is_external && in_.take_if(".func")) {
      if (std::optional<Entry> defined = function()) ptx.functions.push_back(*std::move(defined));
    } else if (!is_external && (in_.take_if(".global") || in_.take_if(".const"))) {
      if (std::optional<Variable> global = read_global(in_))
        ptx.globals.push_back(*std::move(global));
    } else {
      skip_declaration(in_);  // A kernel that uses it is refused when it is decoded.
    }
  }

  /// Calls `read` for each item of a list in parentheses, if one follows.
  void parenthesised(const auto& read) {
    if (!in_.take_if("(")) return;
    for (bool first = true; !in_.take_if(")"); first = false) {
      if (!first) in_.expect(",");
      read();
    }
  }

  void declare_local(Entry& entry, bool is_argument) {
    Variable& local = entry.locals.emplace_back(read_variable(in_));
    local.is_argument = is_argument;
    scopes_.back().names[local.name] = {Term::Kind::local, entry.locals.size() - 1, local.name};
  }

  std::optional<Entry> function() {
    Entry function;
    scopes_.assign(1, {});
    const auto formal = [&] {
      if (in_.take_if(".reg")) {
        declare_register(function, read_type_bits(in_));
        return;
      }
      in_.expect(".param");
      declare_local(function, true);
    };
    parenthesised(formal);
    function.name = in_.take();
    parenthesised(formal);
    function.formals = function.locals.size();
    return with_body(std::move(function));
  }

  std::optional<Entry> kernel() {
    Entry kernel{.name = std::string(in_.take())};
    scopes_.assign(1, {});
    parenthesised([&] {
      in_.expect(".param");
      kernel.parameters.push_back(read_variable(in_));
    });
    return with_body(std::move(kernel));
  }

  /// Nothing if it is only declared.
  std::optional<Entry> with_body(Entry entry) {
    for (std::string_view word = in_.take(); word != "{"; word = in_.take()) {
      if (word == ";") return std::nullopt;
      if (word == ".pragma") skip_declaration(in_);
      if (word != ".maxntid" && word != ".reqntid") continue;  // the others only advise ptxas
      std::array<std::uint64_t, 3> block{read_integer(in_), 1, 1};
      for (unsigned axis = 1; axis < 3 && in_.take_if(","); ++axis) block[axis] = read_integer(in_);
      entry.most_threads = block[0] * block[1] * block[2];
      if (word == ".reqntid") entry.required_block = block;
    }
    source_ = {};
    while (!scopes_.empty()) {
      if (in_.take_if("{")) {
        if (scopes_.size() == deepest_scope) in_.fail("braces nest too deeply");
        scopes_.push_back({.first_statement = entry.statements.size()});
      } else if (in_.take_if("}")) {
        close_scope(entry);
      } else if (in_.peek().starts_with('.')) {
        directive(entry);
      } else {
        statement_or_label(entry);
      }
    }
    return entry;
  }

  /// The labels of an inner scope get names that no other scope has.
  void close_scope(Entry& entry) {
    const Scope& scope = scopes_.back();
    const std::string suffix = scopes_.size() == 1 ? "" : formatted(" {}", ++closed_scopes_);
    for (const auto& [label, index] : scope.labels) entry.labels[label + suffix] = index;
    for (Statement& statement : std::span(entry.statements).subspan(scope.first_statement)) {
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

  void directive(Entry& entry) {
    const std::string_view word = in_.take();
    if (word == ".loc") {
      source_ = sources_.read_location(in_);
      return;
    }
    if (word.starts_with(".reg")) {
      // Inline assembly often leaves out the space, as in ".reg.b32".
      Lexer joined(word.substr(4));
      const unsigned bits = read_type_bits(word == ".reg" ? in_ : joined);
      for (bool more = true; more; more = in_.take_if(",")) declare_register(entry, bits);
    } else if (word == ".shared") {
      entry.shared.push_back(read_variable(in_));
    } else if (word == ".local" || word == ".param") {
      declare_local(entry, word == ".param");
    } else if (word == ".pragma") {
      in_.take();
    } else {
      in_.fail("the emulator does not model " + quote(word));
    }
    in_.expect(";");
  }

  void declare_register(Entry& entry, unsigned bits) {
    const std::string name(in_.take());
    const std::uint64_t first = entry.register_bits.size();
    std::uint64_t count = 1;
    if (in_.take_if("<")) {
      count = read_integer(in_);
      scopes_.back().register_runs[name] = {first, count};
      in_.expect(">");
    } else {
      scopes_.back().names[name] = {Term::Kind::reg, first, name};
    }
    if (count > most_registers - first)
      in_.fail(formatted("a kernel may have at most {} registers", grouped(most_registers)));
    entry.register_bits.resize(first + count, bits);
  }

  void statement_or_label(Entry& entry) {
    Statement statement{.line = in_.line(), .source = source_};
    if (in_.take_if("@")) statement.guard = term();
    statement.opcode = in_.take();
    if (in_.take_if(":")) {
      label(statement.opcode, entry.statements.size());
      return;
    }
    while (!in_.take_if(";")) {
      if (!statement.operands.empty()) in_.expect(",");
      statement.operands.push_back(operand());
    }
    if (statement.mnemonic() == "brx" && statement.operands.size() == 2) {
      Operand& targets = statement.operands[1];
      if (targets.kind == Operand::Kind::single)
        targets = {Operand::Kind::list, branch_targets_[targets.terms[0].name]};
    }
    entry.statements.push_back(std::move(statement));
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
    for (const Scope& scope : std::views::reverse(scopes_)) {
      if (std::optional<Term> found = scope.find(word)) {
        found->negated = negated;
        return *std::move(found);
      }
    }
    return {Term::Kind::name, 0, word, negated};
  }

  Lexer in_;
  SourceMap sources_;
  SourceLine source_;
  std::vector<Scope> scopes_;
  std::size_t closed_scopes_ = 0;
  std::map<std::string, std::vector<Term>> branch_targets_;
};

}  // namespace

std::string Statement::place() const {
  if (source.line == 0) return formatted("PTX line {}", line);
  return formatted("{}:{}, PTX line {}", printable(source.file.substr(source.file.rfind('/') + 1)),
                   source.line, line);
}

Ptx parse_ptx(std::string_view text) { return Parser(text).module(); }

}  // namespace samebits::emulator
