#include "harness/gate/user_kernels/lint.hpp"

#include <algorithm>
#include <set>
#include <tuple>

#include "harness/core/error.hpp"
#include "harness/core/text.hpp"
#include "harness/emulator/decode/lowering.hpp"
#include "harness/emulator/ptx/data_flow.hpp"
#include "harness/emulator/ptx/names.hpp"

namespace samebits {
namespace {

using emulator::Entry, emulator::Operand, emulator::Statement, emulator::Term;
using WordList = std::initializer_list<std::string_view>;

bool has_modifier(const Statement& statement, WordList modifiers) {
  const std::vector<std::string_view> own = split(statement.opcode, '.');
  return std::ranges::find_first_of(own, modifiers) != own.end();
}

bool is_on_reals(const Statement& statement) {
  return has_modifier(statement, {"f16", "f16x2", "bf16", "bf16x2", "f32", "f32x2", "f64"});
}

/// A rounding modifier tells ptxas to leave an instruction as it is.
bool may_be_fused(const Statement& statement) {
  return is_on_reals(statement) && !has_modifier(statement, {"rn", "rz", "rm", "rp"});
}

/// ptxas expands an approximate division into a reciprocal and a multiply, and scales a
/// reciprocal that keeps subnormals.
bool ends_in_a_free_multiply(const Statement& statement) {
  if (!may_be_fused(statement) || has_modifier(statement, {"sat"})) return false;
  return statement.is_one_of({"mul", "div"}) ||
         (statement.is_one_of({"rcp"}) && !has_modifier(statement, {"ftz"}));
}

/// The sums into which ptxas may fuse a product. It does so only if that spares the multiply, so
/// there are none if anything else needs the product, or if it merges with another value.
DataFlow::Statements fusing_sums(const Entry& body, const DataFlow& flow, std::size_t multiply) {
  DataFlow::Statements sums;
  DataFlow::Statements seen{multiply};
  for (std::vector<std::size_t> copies{multiply}; !copies.empty();) {
    const std::size_t copy = copies.back();
    copies.pop_back();
    for (const std::uint64_t reg : flow.results(copy)) {
      for (const std::size_t reader : flow.readers(copy, reg)) {
        const Statement& statement = body.statements[reader];
        if (flow.writers(reader, reg).size() > 1) return {};
        if (statement.is_one_of({"add", "sub"}) && may_be_fused(statement)) {
          sums.insert(reader);
        } else if (!statement.is_one_of({"mov", "neg", "abs"})) {
          return {};
        } else if (seen.insert(reader).second) {
          copies.push_back(reader);
        }
      }
    }
  }
  return sums;
}

/// Whether a float sum goes into the statement, by way of whatever packs it into a word.
bool stores_a_sum(const Entry& body, const DataFlow& flow, std::size_t swap) {
  DataFlow::Statements seen{swap};
  for (std::vector<std::size_t> open{swap}; !open.empty();) {
    const std::size_t reader = open.back();
    open.pop_back();
    for (const std::uint64_t reg : flow.sources(reader)) {
      for (const std::size_t writer : flow.writers(reader, reg)) {
        const Statement& statement = body.statements[writer];
        if (statement.is_one_of({"add", "sub", "fma"}) && is_on_reals(statement)) return true;
        if (statement.is_one_of({"mov", "cvt", "and", "or", "shl", "prmt", "bfi", "selp"}) &&
            seen.insert(writer).second)
          open.push_back(writer);
      }
    }
  }
  return false;
}

/// The register that says where or when a thread runs, if the statement reads one.
std::string_view device_register(const Statement& statement) {
  for (const Operand& operand : statement.operands) {
    for (const Term& term : operand.terms) {
      for (const char* prefix :
           {"%smid", "%nsmid", "%warpid", "%nwarpid", "%gridid", "%clock", "%globaltimer", "%pm"}) {
        if (term.kind == Term::Kind::name && term.name.starts_with(prefix)) return term.name;
      }
    }
  }
  return {};
}

class Linter {
 public:
  explicit Linter(const KernelSource& source) : source_(source), ptx_(source.module().ptx()) {}

  /// Inlining gives library code the line of its call. What cannot be inlined is read as it is.
  void add_kernel(const Entry& kernel) {
    try {
      add_body(emulator::standalone(ptx_, kernel));
    } catch (const CannotRun&) {
      add_body(kernel);
      for (const Entry& function : ptx_.functions) add_body(function);
    }
  }

  void add_body(const Entry& body) {
    const DataFlow flow(body);
    DataFlow::Statements fusable;
    for (std::size_t i = 0; i < body.statements.size(); ++i) {
      if (ends_in_a_free_multiply(body.statements[i])) fusable.merge(fusing_sums(body, flow, i));
    }

    const std::string kernel = emulator::readable_name(body.name);
    for (std::size_t i = 0; i < body.statements.size(); ++i) {
      const Statement& statement = body.statements[i];
      const auto report = [&](const LintRule& rule, std::string_view instruction) {
        const bool in_source = !source_.is_ptx() && statement.source.line != 0;
        findings_.push_back(
            {&rule, kernel, std::string(instruction),
             in_source ? shown_name(statement.source.file) : source_.file().native(),
             source_.is_ptx() ? statement.line : statement.source.line, statement.source});
      };
      if (fusable.contains(i)) report(fusable_rule, statement.opcode);
      // Types without an atomic sum of their own get one from a compare-and-swap loop.
      const bool adds = has_modifier(statement, {"add"}) && is_on_reals(statement);
      if (statement.is_one_of({"atom", "red"}) &&
          (adds || (has_modifier(statement, {"cas"}) && stores_a_sum(body, flow, i))))
        report(float_atomic_rule, statement.opcode);
      if (const std::string_view name = device_register(statement); !name.empty())
        report(device_id_rule, name);
      if (has_modifier(statement, {"approx", "full"})) report(approx_rule, statement.opcode);
    }
  }

  std::vector<LintFinding> findings() && {
    const auto key = [](const LintFinding& f) { return std::tie(f.file, f.line, f.rule->name); };
    std::ranges::stable_sort(findings_, {}, key);
    findings_.erase(std::ranges::unique(findings_, {}, key).begin(), findings_.end());
    return std::move(findings_);
  }

 private:
  /// As the user typed it, if it is the file that they named.
  [[nodiscard]] std::string shown_name(const std::string& file) const {
    return file == whole_name_ ? source_.file().native() : file;
  }

  const KernelSource& source_;
  const emulator::Ptx& ptx_;
  std::string whole_name_ = canonical(source_.file());
  std::vector<LintFinding> findings_;
};

std::set<std::string_view> called_functions(const emulator::Ptx& ptx) {
  std::set<std::string_view> names;
  for (const std::vector<Entry>* bodies : {&ptx.kernels, &ptx.functions}) {
    for (const Entry& body : *bodies) {
      for (const Statement& statement : body.statements) {
        if (!statement.is_one_of({"call"})) continue;
        for (const Operand& operand : statement.operands) {
          if (operand.kind == Operand::Kind::single && operand.terms[0].name != body.name)
            names.insert(operand.terms[0].name);
        }
      }
    }
  }
  return names;
}

}  // namespace

std::vector<LintFinding> lint_kernel(const KernelSource& source, const emulator::Entry& kernel) {
  Linter linter(source);
  linter.add_kernel(kernel);
  return std::move(linter).findings();
}

std::vector<LintFinding> lint_file(const KernelSource& source) {
  const emulator::Ptx& ptx = source.module().ptx();
  if (ptx.kernels.empty() && ptx.functions.empty())
    throw CannotRun("{} has no kernel; a template needs an explicit instantiation",
                    quote_path(source.file()));
  Linter linter(source);
  for (const Entry& kernel : ptx.kernels) linter.add_kernel(kernel);
  const std::set<std::string_view> called = called_functions(ptx);
  for (const Entry& function : ptx.functions) {
    if (!called.contains(function.name)) linter.add_kernel(function);
  }
  return std::move(linter).findings();
}

}  // namespace samebits
