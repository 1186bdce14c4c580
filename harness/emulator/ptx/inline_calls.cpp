#include "harness/emulator/ptx/inline_calls.hpp"

#include <algorithm>
#include <iterator>
#include <set>
#include <span>
#include <utility>

#include "harness/core/error.hpp"
#include "harness/core/text.hpp"
#include "harness/emulator/ptx/declarations.hpp"

namespace samebits::emulator {
namespace {

constexpr std::size_t max_statements = 1 << 20;
constexpr std::size_t max_call_depth = 32;
constexpr std::size_t max_calls = 1 << 14;
constexpr std::size_t max_local_bytes = 512 << 10;
constexpr std::size_t reserved_shared_bytes = 288;
constexpr std::size_t max_variables = 4000;  // 32-bit addresses have room for no more

Statement branch_like(Statement statement, const std::string& label) {
  static const Opcode branch("bra");
  statement.opcode = &branch;
  statement.operands = {Operand{.terms = {Term{.kind = Term::Kind::name, .name = label}}}};
  return statement;
}

/// Builds a kernel's statements anew, from its own body and from those that it calls.
class Inliner {
 public:
  Inliner(Function& kernel, std::span<const Function> functions)
      : kernel_(kernel), functions_(functions) {}

  /// `arguments` are the kernel's variables that stand for the body's results and parameters.
  void append(const Function& body, std::vector<std::uint64_t> arguments,
              const SourceLine& caller) {
    const bool is_called = !callers_.empty();
    callers_.push_back(&body);
    const std::string prefix = is_called ? formatted("{}:", ++calls_) : "";
    const std::size_t first_register = kernel_.register_bits.size();
    kernel_.register_bits.insert(kernel_.register_bits.end(), body.register_bits.begin(),
                                 body.register_bits.end());
    for (std::size_t i = arguments.size(); i < body.locals.size(); ++i) {
      arguments.push_back(kernel_.locals.size());
      kernel_.locals.push_back(body.locals[i]);
    }

    for (const Variable& variable : body.shared) {
      if (std::ranges::count(kernel_.shared, variable.name, &Variable::name) == 0)
        kernel_.shared.push_back(variable);
    }

    std::vector<std::size_t> starts;
    for (Statement statement : body.statements) {
      starts.push_back(kernel_.statements.size());
      if (statement.source.line == 0) statement.source = caller;
      statement.for_each_term([&](Term& term) {
        if (term.kind == Term::Kind::reg) term.value += first_register;
        if (term.kind == Term::Kind::local) term.value = arguments[term.value];
        if (term.kind == Term::Kind::name && body.labels.contains(term.name))
          term.name = prefix + term.name;
      });
      if (statement.opcode->row->effect == Effect::calls) {
        append_call(statement);
      } else {
        kernel_.statements.push_back(statement.opcode->mnemonic == "ret" && is_called
                                         ? branch_like(statement, prefix)
                                         : statement);
      }
    }
    starts.push_back(kernel_.statements.size());
    for (const auto& [label, index] : body.labels) kernel_.labels[prefix + label] = starts[index];
    kernel_.labels[prefix] = starts.back();
    callers_.pop_back();
  }

 private:
  void append_call(Statement call) {
    const auto refuse = [&](std::string problem) {
      call.refusal = std::move(problem);
      kernel_.statements.push_back(std::move(call));
    };
    std::string name;
    std::vector<std::uint64_t> arguments;  // the results, and then the parameters
    for (const Operand& operand : call.operands) {
      for (const Term& term : operand.terms) {
        if (operand.kind == Operand::Kind::list && term.kind == Term::Kind::local) {
          arguments.push_back(term.value);
        } else if (name.empty() && term.kind == Term::Kind::name) {
          name = term.name;
        } else {
          return refuse("it models only direct calls whose arguments are .param variables");
        }
      }
    }
    if (name == "vprintf") {
      static const Opcode print("vprintf");
      call.opcode = &print;
      call.operands.clear();
      for (const std::uint64_t local : arguments)
        call.operands.push_back({.terms = {Term{Term::Kind::local, local}}});
      kernel_.statements.push_back(std::move(call));
      return;
    }
    if (name == "__assertfail" && !arguments.empty()) {
      static const Opcode fail("assertfail");
      const Operand text{.terms = {Term{Term::Kind::local, arguments[0]}}};
      kernel_.statements.push_back({call.line, call.guard, &fail, {text}, call.source});
      return;
    }
    const auto function = std::ranges::find(functions_, name, &Function::name);
    if (function == functions_.end()) return refuse("the module does not define " + quote(name));
    if (!function->refusal.empty()) return refuse(function->refusal);
    if (arguments.size() != function->formals)
      return refuse("it has the wrong number of arguments");
    if (std::ranges::count(callers_, &*function) > 0)
      return refuse(quote(readable_name(name)) + " is recursive");
    if (callers_.size() > max_call_depth || calls_ > max_calls ||
        kernel_.statements.size() > max_statements ||
        kernel_.register_bits.size() > max_statements || kernel_.locals.size() > max_variables) {
      throw NotModelled(
          "the emulator cannot run the call in kernel {}, {}: the calls are too many, or nest too "
          "deeply",
          quote(readable_name(kernel_.name)), call.place());
    }

    const std::string after = formatted("{}:", calls_ + 1);
    if (call.guard) {
      call.guard->negated = !call.guard->negated;
      kernel_.statements.push_back(branch_like(call, after));
    }
    append(*function, arguments, call.source);
  }

  Function& kernel_;
  std::span<const Function> functions_;
  std::vector<const Function*> callers_;  ///< the bodies that are being appended
  std::size_t calls_ = 0;
};

void adopt_shared_variables(Function& kernel, const ParsedModule& module) {
  std::set<std::string_view> used;
  for (const Statement& statement : kernel.statements) {
    for (const Operand& operand : statement.operands) {
      for (const Term& term : operand.terms) {
        if (term.kind == Term::Kind::name) used.insert(term.name);
      }
    }
  }
  const auto is_used = [&](const Variable& variable) { return used.contains(variable.name); };
  std::ranges::copy_if(module.shared, std::back_inserter(kernel.shared), is_used);
  // Cooperative groups' tiles of several warps meet in shared memory that the driver sets aside.
  const Variable reserved{.name = "%reserved_smem_offset_1", .size = reserved_shared_bytes};
  if (is_used(reserved)) kernel.shared.push_back(reserved);
}

void require_room(const Function& kernel, const std::vector<Variable>& variables,
                  std::string_view space, std::size_t max_bytes) {
  std::size_t bytes = 0;
  for (const Variable& variable : variables) bytes += variable.size;
  if (variables.size() <= max_variables && bytes <= max_bytes) return;
  throw NotModelled(
      "the emulator cannot run kernel {}: it allows {} {} variables, of {} bytes in all",
      quote(readable_name(kernel.name)), grouped(max_variables), space, grouped(max_bytes));
}

}  // namespace

Function inline_calls(const ParsedModule& module, const Function& kernel) {
  Function whole{.name = kernel.name,
                 .parameters = kernel.parameters,
                 .max_threads = kernel.max_threads,
                 .required_block = kernel.required_block,
                 .has_signature = true};
  Inliner(whole, module.functions).append(kernel, {}, {});
  adopt_shared_variables(whole, module);
  require_room(whole, whole.locals, "local", max_local_bytes);
  require_room(whole, whole.shared, "shared", max_variable_bytes);
  return whole;
}

}  // namespace samebits::emulator
