#include "harness/emulator/ptxas/lint_sites.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "harness/emulator/ptx/data_flow.hpp"
#include "harness/emulator/ptx/inline_calls.hpp"
#include "harness/emulator/ptxas/assembly.hpp"
#include "harness/emulator/ptxas/statements.hpp"
#include "reference/matrix_unit.hpp"

namespace samebits::emulator {
namespace {

/// A rounding modifier tells ptxas to leave an instruction as it is, unless it is on pairs of f32.
bool may_be_fused(const Statement& statement) {
  if (statement.opcode->has_type({"f32x2"})) return true;
  return is_on_floats(statement) && !statement.opcode->has_modifier({"rn", "rz", "rm", "rp"});
}

/// ptxas expands an approximate division into a reciprocal and a multiply, and scales a
/// reciprocal that keeps subnormals.
bool ends_in_a_free_multiply(const Statement& statement) {
  if (!may_be_fused(statement) || statement.opcode->has_modifier({"sat"})) return false;
  return statement.opcode->is_one_of({"mul", "div"}) ||
         (statement.opcode->is_one_of({"rcp"}) && !statement.opcode->has_modifier({"ftz"}));
}

/// On sm_90 and sm_100, ptxas ends an mma on 8-bit floats with an ordinary addition of C.
bool ends_in_a_free_sum(const Statement& statement) {
  if (statement.opcode->is_one_of({"add", "sub"})) return may_be_fused(statement);
  return statement.opcode->is_one_of({"mma"}) && statement.opcode->has_type({"e4m3", "e5m2"});
}

/// The sums into which some release of ptxas may fuse a product, wherever they stand. That pays
/// only if it spares the multiply, so there are none if anything else needs the product, or if it
/// merges with another value.
DataFlow::Statements fusing_sums(const Function& body, const DataFlow& flow, std::size_t multiply) {
  DataFlow::Statements sums;
  DataFlow::Statements seen{multiply};
  for (std::vector<std::size_t> copies{multiply}; !copies.empty();) {
    const std::size_t copy = copies.back();
    copies.pop_back();
    for (const std::uint64_t reg : flow.results(copy)) {
      for (const std::size_t reader : flow.readers(copy, reg)) {
        const Statement& statement = body.statements[reader];
        if (flow.writers(reader, reg).size() > 1) return {};
        if (ends_in_a_free_sum(statement)) {
          sums.insert(reader);
        } else if (!statement.opcode->is_one_of({"mov", "neg", "abs"})) {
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
bool stores_a_sum(const Function& body, const DataFlow& flow, std::size_t swap) {
  DataFlow::Statements seen{swap};
  for (std::vector<std::size_t> open{swap}; !open.empty();) {
    const std::size_t reader = open.back();
    open.pop_back();
    for (const std::uint64_t reg : flow.sources(reader)) {
      for (const std::size_t writer : flow.writers(reader, reg)) {
        const Statement& statement = body.statements[writer];
        if (statement.opcode->is_one_of({"add", "sub", "fma"}) && is_on_floats(statement))
          return true;
        if (statement.opcode->is_one_of(
                {"mov", "cvt", "and", "or", "shl", "prmt", "bfi", "selp"}) &&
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

/// Empty where the rule's own words say as much.
std::string_view described(const Treatment& treatment, bool is_a_sum) {
  if (!treatment.doubt.empty()) return {};
  switch (treatment.kind) {
    case Treatment::Kind::fused:
      return "ptxas 13.0 fuses this with the multiply before it, but another release may not";
    case Treatment::Kind::folded:
      return "ptxas 13.0 works out this function of a constant itself, but other compilers may not";
    case Treatment::Kind::simplified:
      return "ptxas 13.0 merges this reciprocal with the function that gives its argument, but "
             "other compilers may not";
    case Treatment::Kind::as_written:
      break;
  }
  return is_a_sum ? "ptxas 13.0 keeps this apart from the multiply before it, but may fuse the two "
                    "under other options or in another release"
                  : "";
}

void add_sites_of_body(const Function& body, PtxasOptions options, unsigned target,
                       std::vector<LintSite>& sites) {
  const std::map<std::size_t, Treatment> treatments = assemble(body, options).treatments;
  const DataFlow flow(body);
  DataFlow::Statements fusable;
  for (std::size_t i = 0; i < body.statements.size(); ++i) {
    if (ends_in_a_free_multiply(body.statements[i])) fusable.merge(fusing_sums(body, flow, i));
  }

  const std::string name = readable_name(body.name);
  for (std::size_t i = 0; i < body.statements.size(); ++i) {
    const Statement& statement = body.statements[i];
    const Opcode& opcode = *statement.opcode;
    const auto add = [&](LintSite::Kind kind, std::string_view instruction,
                         std::string_view problem = {}) {
      sites.push_back(
          {kind, name, std::string(instruction), statement.line, statement.source, problem});
    };
    Treatment treatment = treatments.contains(i) ? treatments.at(i) : Treatment();
    if (opcode.is_one_of({"mma"}) && fusable.erase(i) > 0 && target < 120) {
      treatment.doubt =
          "on sm_90 and sm_100, ptxas may fuse the addition of C with the multiply that gives C, "
          "which the emulator never does; __fmul_rn() keeps them apart";
    }
    if (fusable.contains(i) && opcode.has_modifier({"rz", "rm", "rp"}))
      treatment.doubt = "ptxas may fuse pairs of f32 in spite of their rounding mode";
    if (fusable.contains(i) || treatment.kind == Treatment::Kind::fused) {
      add(LintSite::Kind::fusable, opcode.text, described(treatment, true));
      sites.back().product_line = treatment.product_line;
    }
    if (!treatment.doubt.empty()) add(LintSite::Kind::unsure_fusion, opcode.text, treatment.doubt);
    // Types without an atomic sum of their own get one from a compare-and-swap loop.
    const bool adds = opcode.has_modifier({"add"}) && is_on_floats(statement);
    const bool is_reduction =
        opcode.is_one_of({"multimem", "cp"}) && opcode.has_modifier({"red", "reduce"});
    if ((opcode.row->effect == Effect::atomic || is_reduction) &&
        (adds || (opcode.has_modifier({"cas"}) && stores_a_sum(body, flow, i))))
      add(LintSite::Kind::float_atomic, opcode.text);
    if (const std::string_view special = device_register(statement); !special.empty())
      add(LintSite::Kind::device_id, special);
    if (opcode.has_modifier({"approx", "full"}))
      add(LintSite::Kind::approximate, opcode.text, described(treatment, false));
    if (const auto product = reference::matrix::instruction_named(opcode.text)) {
      if (const std::string_view why = why_inferred(target, *product); !why.empty())
        add(LintSite::Kind::inferred_product, opcode.text, why);
    }
  }
}

/// Inlining gives library code the line of its call. What cannot be inlined is read as it is.
void add_sites(const ParsedModule& module, const Function& function, unsigned architecture,
               std::vector<LintSite>& sites) {
  const PtxasOptions options = ptxas_options(module.text);
  try {
    const Function whole = inline_calls(module, function);
    add_sites_of_body(whole, options, architecture, sites);
    const auto is_inlined = [](const Statement& statement) { return statement.refusal.empty(); };
    if (std::ranges::all_of(whole.statements, is_inlined)) return;
  } catch (const NotModelled&) {
    add_sites_of_body(function, options, architecture, sites);
  }
  for (const Function& other : module.functions)
    add_sites_of_body(other, options, architecture, sites);
}

std::set<std::string_view> called_functions(const ParsedModule& module) {
  std::set<std::string_view> names;
  for (const std::vector<Function>* bodies : {&module.kernels, &module.functions}) {
    for (const Function& body : *bodies) {
      for (const Statement& statement : body.statements) {
        if (statement.opcode->row->effect != Effect::calls) continue;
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

std::vector<LintSite> find_lint_sites(const ParsedModule& module, const Function& function,
                                      unsigned architecture) {
  std::vector<LintSite> sites;
  add_sites(module, function, architecture, sites);
  return sites;
}

std::vector<LintSite> find_lint_sites(const ParsedModule& module) {
  std::vector<LintSite> sites;
  for (const Function& kernel : module.kernels) add_sites(module, kernel, module.target, sites);
  const std::set<std::string_view> called = called_functions(module);
  for (const Function& function : module.functions) {
    if (!called.contains(function.name)) add_sites(module, function, module.target, sites);
  }
  return sites;
}

}  // namespace samebits::emulator
