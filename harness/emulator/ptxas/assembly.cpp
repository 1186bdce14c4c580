#include "harness/emulator/ptxas/assembly.hpp"

#include <algorithm>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "harness/core/format.hpp"
#include "harness/emulator/ptxas/fusion.hpp"
#include "harness/emulator/ptxas/pairs.hpp"
#include "harness/emulator/ptxas/statements.hpp"

namespace samebits::emulator {
namespace {

constexpr std::string_view doubt_by_argument =
    "ptxas may find this argument to be constant, and then compute the function exactly itself";
constexpr std::string_view doubt_by_reciprocal =
    "ptxas may merge this reciprocal with the approximate function that gives its argument";
constexpr std::string_view doubt_by_intricacy =
    "the kernel's control flow is too intricate to work out what ptxas does here";

const Term& source_term(const Statement& statement, std::size_t position) {
  return statement.operands[position + 1].terms[0];
}

std::string_view flush_suffix(const Statement& statement) {
  return statement.opcode->has_modifier({"ftz"}) ? ".ftz" : "";
}

/// An approximate division, or a reciprocal that keeps subnormals, which is the quotient 1 / x.
bool is_a_quotient(const Statement& statement) {
  const Opcode& opcode = *statement.opcode;
  if (opcode.mnemonic == "rcp")
    return is_foldable_function(statement) && !is_bare_unit(statement, "rcp");
  return opcode.mnemonic == "div" && opcode.has_modifier({"approx", "full"}) &&
         opcode.modifiers.size() == (opcode.has_modifier({"ftz"}) ? 2 : 1) &&
         float_type(statement) == "f32" && has_shape(statement, 2);
}

/// a / b is a times the unit's reciprocal of b, after both are scaled if b is huge or subnormal.
void expand_quotient(const Statement& quotient, BodyWriter& out) {
  const bool is_reciprocal = quotient.opcode->mnemonic == "rcp";
  const std::string_view flush = flush_suffix(quotient);
  const bool scales_huge = is_reciprocal || quotient.opcode->has_modifier({"full"});
  Term a = is_reciprocal ? float_literal(1) : source_term(quotient, 0);
  Term b = source_term(quotient, is_reciprocal ? 0 : 1);
  if (scales_huge || flush.empty()) {
    const Term size = out.compute("abs.f32", 32, {b});
    const auto scale_if = [&](const char* comparison, float bound, float factor) {
      const Term is_beyond = out.compute(comparison, 1, {size, float_literal(bound)});
      for (Term* term : {&a, &b}) {
        const Term scaled =
            out.compute(formatted("mul.rn{}.f32", flush), 32, {*term, float_literal(factor)});
        *term = out.compute("selp.f32", 32, {scaled, *term, is_beyond});
      }
    };
    if (flush.empty()) scale_if("setp.lt.f32", 0x1p-126F, 0x1p24F);
    if (scales_huge) scale_if("setp.gt.f32", 0x1p126F, 0.25F);
  }
  out.replace(quotient, formatted("mul{}.f32", flush),
              {a, out.compute("rcp.approx.ftz.f32", 32, {b})});
}

/// A body in ptxas's own steps. Statement i became the steps from starts[i] to starts[i + 1].
struct Steps {
  Steps(const Function& written, PtxasOptions options) {
    BodyWriter out(written);
    for (std::size_t i = 0; i < written.statements.size(); ++i) {
      out.begin(i);
      starts.push_back(out.size());
      if (is_a_quotient(written.statements[i])) {
        expand_quotient(written.statements[i], out);
      } else if (options.fuses && !options.has_f32_pairs && is_free_pair(written.statements[i])) {
        split_pair(written.statements[i], out);
        for (std::size_t k = starts.back(); k < out.size(); ++k) halves.insert(k);
      } else {
        out.append(written.statements[i]);
      }
    }
    starts.push_back(out.size());
    body = std::move(out).finish();
  }

  Function body;
  std::vector<std::size_t> starts;
  std::set<std::size_t> halves;  ///< the steps of split pairs
};

class Assembler {
 public:
  Assembler(const Function& written, PtxasOptions options)
      : written_(written),
        steps_(written, options),
        facts_(steps_.body),
        uses_(facts_),
        layout_(facts_, uses_),
        out_(written) {
    fusions_ = find_fusions(facts_, uses_, layout_, options, steps_.halves);
    // --fmad=false does not keep ptxas from fusing pairs of f32.
    const auto is_forbidden = [&](const auto& entry) {
      return !options.fuses && !is_free_pair(step(entry.first));
    };
    std::erase_if(fusions_.by_sum, is_forbidden);
    std::erase_if(fusions_.doubts, is_forbidden);
    out_.reserve_registers(steps_.body.register_bits);
  }

  Assembly run() && {
    for (const auto& [sum, fusion] : fusions_.by_sum) {
      treatments_[sum] = {Treatment::Kind::fused, step(fusion.product).line};
      keep_sources(fusion.product);
    }
    for (const auto& [sum, doubt] : fusions_.doubts) treatments_[sum].doubt = doubt;
    for (std::size_t i = 0; i < steps_.body.statements.size(); ++i) {
      const std::size_t block = facts_.flow.block_of(i);
      if (block != 0 && facts_.is_reached(block) && is_foldable_function(step(i)))
        treat_function(i);
    }

    Assembly assembly;
    for (std::size_t i = 0; i < written_.statements.size(); ++i) {
      out_.begin(i);
      bool is_touched = false;
      for (std::size_t k = steps_.starts[i]; k < steps_.starts[i + 1]; ++k) {
        if (treatments_.contains(k) && assembly.treatments[i].doubt.empty())
          assembly.treatments[i] = treatments_.at(k);
        is_touched |= treatments_.contains(k) || kept_.contains(k);
      }
      if (!is_touched) out_.append(written_.statements[i]);
      for (std::size_t k = steps_.starts[i]; is_touched && k < steps_.starts[i + 1]; ++k) write(k);
    }
    assembly.body = std::move(out_).finish();
    return assembly;
  }

 private:
  [[nodiscard]] const Statement& step(std::size_t i) const { return steps_.body.statements[i]; }
  [[nodiscard]] const Fact& result(std::size_t i) const {
    return facts_[facts_.values.of(i).results[0]];
  }

  /// A later step needs what this one reads, and the registers may be overwritten by then.
  void keep_sources(std::size_t i) {
    std::vector<Term>& copies = kept_[i];
    for (std::size_t k = copies.size(); k + 1 < step(i).operands.size(); ++k) {
      const Term& source = source_term(step(i), k);
      const bool is_a_register = source.kind == Term::Kind::reg;
      copies.push_back(is_a_register ? out_.temporary(float_bits(float_type(step(i)))) : source);
    }
  }

  void treat_function(std::size_t i) {
    const Fact& argument = facts_.source(i, 0);
    if (argument.is_constant()) {
      if (result(i).is_constant()) treatments_[i].kind = Treatment::Kind::folded;
    } else if (!argument.varies()) {
      if (uses_.is_live(i)) treatments_[i].doubt = doubt_by_argument;
    } else if (const auto inner = facts_.maker(argument); inner && is_bare_unit(step(i), "rcp")) {
      treat_reciprocal(i, *inner);
    }
  }

  /// 1 / (1 / x) becomes x, and 1 / 2^x becomes 2^-x if nothing else needs the power.
  void treat_reciprocal(std::size_t i, std::size_t inner) {
    const bool is_of_a_power = is_bare_unit(step(inner), "ex2");
    const std::size_t readers = uses_.of(facts_.source(i, 0).origin).size();
    if (is_bare_unit(step(inner), "rcp") || (is_of_a_power && readers == 1 && uses_.is_live(i))) {
      treatments_[i].kind = Treatment::Kind::simplified;
      keep_sources(inner);
      const std::size_t from = facts_.flow.block_of(inner);
      const std::size_t to = facts_.flow.block_of(i);
      const bool may_be_repeated = is_of_a_power && facts_.flow[from].loop != facts_.flow[to].loop;
      if (may_be_repeated || (!is_of_a_power && comes_from_a_power(inner)))
        treatments_[i].doubt = doubt_by_reciprocal;
    } else if (step(inner).opcode->mnemonic == "abs" && comes_from_a_power(inner)) {
      treatments_[i].doubt = doubt_by_reciprocal;
    }
  }

  [[nodiscard]] bool comes_from_a_power(std::size_t i) const {
    const auto maker = has_shape(step(i), 1) ? facts_.maker(facts_.source(i, 0)) : std::nullopt;
    return maker && is_bare_unit(step(*maker), "ex2");
  }

  void write(std::size_t i) {
    const Statement& statement = step(i);
    if (const auto kept = kept_.find(i); kept != kept_.end()) {
      for (std::size_t k = 0; k < kept->second.size(); ++k) {
        if (kept->second[k].kind != Term::Kind::reg) continue;
        Statement copy = statement;
        copy.guard.reset();
        copy.operands[0].terms = {kept->second[k]};
        out_.replace(copy, formatted("mov.b{}", float_bits(float_type(statement))),
                     {source_term(statement, k)});
      }
    }
    switch (treatments_.contains(i) ? treatments_.at(i).kind : Treatment::Kind::as_written) {
      case Treatment::Kind::as_written:
        return out_.append(statement);
      case Treatment::Kind::fused:
        return write_fused(i, fusions_.by_sum.at(i));
      case Treatment::Kind::folded:
        return out_.replace(statement, "mov.b32", {Term{Term::Kind::f32, result(i).bits}});
      case Treatment::Kind::simplified:
        const std::size_t inner = facts_.values[facts_.source(i, 0).origin].place;
        const Term& argument = kept_.at(inner)[0];
        if (step(inner).opcode->mnemonic == "rcp")
          return out_.replace(statement, "mov.b32", {argument});
        return out_.replace(statement, "ex2.approx.ftz.f32",
                            {out_.compute("neg.f32", 32, {argument})});
    }
  }

  void write_fused(std::size_t i, const Fusion& fusion) {
    const Statement& sum = step(i);
    const std::string_view type = float_type(sum);
    const auto negated_if = [&](bool negates, const Term& term) {
      if (negates && type == "f32x2") return negated_pair(term, out_);
      return negates ? out_.compute(formatted("neg.{}", type), float_bits(type), {term}) : term;
    };
    const bool subtracts = sum.opcode->mnemonic == "sub";
    const bool subtracts_product = subtracts && fusion.position == 1;
    const std::vector<Term>& factors = kept_.at(fusion.product);
    const Term factor =
        negated_if(subtracts_product != facts_.source(i, fusion.position).is_negated, factors[0]);
    const Term addend =
        negated_if(subtracts && !subtracts_product, source_term(sum, 1 - fusion.position));
    const std::string_view clamp = sum.opcode->has_modifier({"sat"}) ? ".sat" : "";
    out_.replace(sum, formatted("fma.rn{}{}.{}", flush_suffix(sum), clamp, type),
                 {factor, factors[1], addend});
  }

  const Function& written_;
  const Steps steps_;
  const Facts facts_;
  const Uses uses_;
  const Layout layout_;
  Fusions fusions_;
  std::map<std::size_t, Treatment> treatments_;    ///< by step
  std::map<std::size_t, std::vector<Term>> kept_;  ///< by step, the copies of its sources
  BodyWriter out_;
};

}  // namespace

Assembly assemble(Function body, PtxasOptions options) {
  const auto may_change = [](const Statement& statement) {
    return is_free_sum(statement) || is_foldable_function(statement) || is_a_quotient(statement);
  };
  if (!options.optimizes || std::ranges::none_of(body.statements, may_change))
    return {std::move(body)};
  try {
    return Assembler(body, options).run();
  } catch (const TooIntricate&) {
    Assembly unsure{std::move(body)};
    for (std::size_t i = 0; i < unsure.body.statements.size(); ++i) {
      if (may_change(unsure.body.statements[i])) unsure.treatments[i].doubt = doubt_by_intricacy;
    }
    return unsure;
  }
}

}  // namespace samebits::emulator
