#include "harness/emulator/ptxas/facts.hpp"

#include <algorithm>

#include "harness/emulator/isa/floats.hpp"
#include "harness/emulator/ptxas/folding.hpp"
#include "harness/emulator/ptxas/statements.hpp"

namespace samebits::emulator {
namespace {

bool are_alike(const Fact& a, const Fact& b) {
  if (a.is_constant() && b.is_constant()) return a.bits == b.bits;
  return a.origin == b.origin && a.is_negated == b.is_negated;
}

/// The number that the bits stand for in a scalar type, or 0 for a pair.
double scalar_value(std::string_view type, std::uint64_t bits) {
  for (const FloatType& known : float_types) {
    if (known.name.substr(1) == type) return known.value(bits & ((known.sign() << 1) - 1));
  }
  return 0;
}

}  // namespace

Facts::Facts(const Function& function)
    : body(function), flow(function), values(function, flow), is_countable_(flow.size()) {
  for (std::size_t b = 1; b < flow.size(); ++b) is_countable_[b] = is_unrollable(b);
  propagate();
  while (drop_uncountable_loops()) propagate();
}

std::optional<std::size_t> Facts::maker(const Fact& fact) const {
  const Value& value = values[fact.origin];
  return value.kind == Value::Kind::result ? std::optional(value.place) : std::nullopt;
}

Fact Facts::guard(std::size_t statement) const {
  const std::optional<Term>& term = body.statements[statement].guard;
  if (!term) return {Constancy::constant, 1};
  Fact fact = facts_[values.of(statement).guard];
  fact.bits = (fact.bits != 0) != term->negated ? 1 : 0;
  return fact;
}

std::optional<std::size_t> Facts::unit_factor(std::size_t statement) const {
  const Statement& product = body.statements[statement];
  if (!is_free_product(product)) return std::nullopt;
  for (const std::size_t position : {1U, 0U}) {
    const Fact& factor = source(statement, position);
    const double value = factor.is_constant() ? scalar_value(float_type(product), factor.bits) : 0;
    if (value == 1 || value == -1) return position;
  }
  return std::nullopt;
}

Constancy Facts::branch_constancy(std::size_t block) const {
  if (flow[block].next.size() < 2) return Constancy::constant;
  const std::size_t last = flow[block].end - 1;
  if (body.statements[last].opcode->mnemonic == "bra") return guard(last).constancy;
  return std::max(source(last, 0).constancy, Constancy::perhaps);
}

bool Facts::can_pass(std::size_t from, std::size_t to) const {
  if (!is_reached_[from]) return false;
  if (flow[from].next.size() < 2 || branch_constancy(from) != Constancy::constant) return true;
  return to == (guard(flow[from].end - 1).bits != 0 ? flow[from].next[0] : flow[from].next.back());
}

bool Facts::is_unrollable(std::size_t header) const {
  return header != BasicBlock::no_loop && flow[header].loop == header &&
         !body.statements[flow[header].first].is_kept_rolled;
}

bool Facts::has_doubtful_branch(std::size_t block) const {
  return is_reached_[block] && branch_constancy(block) == Constancy::perhaps &&
         std::ranges::all_of(flow[block].next, [&](std::size_t next) {
           return flow.is_in_loop(next, flow[block].loop);
         });
}

std::optional<std::uint64_t> Facts::promotable_variable(std::size_t access) const {
  const Opcode& opcode = *body.statements[access].opcode;
  if (!opcode.is_one_of({"ld", "st"}) || opcode.has_modifier({"shared", "global", "const"}) ||
      values.of(access).sources.empty() || source(access, 0).varies())
    return std::nullopt;
  const Term* variable = values[source(access, 0).origin].term;
  return opcode.has_modifier({"param"}) && variable != nullptr ? variable->value + 1 : 0;
}

void Facts::propagate() {
  flow.spend(values.size());
  facts_.assign(values.size(), {});
  for (ValueId id = 0; id < values.size(); ++id) {
    facts_[id].origin = id;
    const Term* term = values[id].term;
    if (term == nullptr) continue;
    if (const auto bits = literal_bits(body.statements[values[id].place], *term)) {
      facts_[id] = {Constancy::constant, *bits, id};
    } else if (term->kind == Term::Kind::local || term->name == "WARP_SZ") {
      facts_[id].constancy = Constancy::perhaps;
    } else if (!term->name.starts_with('%')) {
      facts_[id].in_bank = Constancy::constant;
    } else if (term->name.starts_with("%ntid") || term->name.starts_with("%nctaid")) {
      facts_[id].in_bank = Constancy::perhaps;  // they are on sm_80
    }
  }
  holding_a_constant_.clear();
  is_doubtful_merge_.assign(flow.size(), false);
  is_reached_.assign(flow.size(), false);
  is_reached_[0] = true;
  std::vector<std::size_t> last_doubt(flow.size());  // the nearest dominator with a doubtful branch
  for (std::size_t b = 1; b < flow.size(); ++b) {
    // A cycle with two entries may be entered from a block that comes later.
    is_reached_[b] = std::ranges::any_of(flow[b].previous, [&](std::size_t from) {
      return from < b ? can_pass(from, b) : !flow.dominates(b, from);
    });
    if (!is_reached_[b]) continue;
    is_doubtful_merge_[b] = std::ranges::any_of(flow[b].previous, [&](std::size_t from) {
      return last_doubt[from] != 0 && last_doubt[from] >= flow[b].dominator;
    });
    for (const ValueId merge : values.merges(b)) facts_[merge] = of_merge(merge);
    for (std::size_t i = flow[b].first; i < flow[b].end; ++i) propagate_through(i);
    last_doubt[b] = has_doubtful_branch(b) ? b : last_doubt[flow[b].dominator];
  }
}

void Facts::propagate_through(std::size_t statement) {
  const Dependencies& own = values.of(statement);
  flow.spend(own.results.size() * own.sources.size());
  for (std::size_t k = 0; k < own.results.size(); ++k)
    facts_[own.results[k]] = of_result(statement, k);
  for (const ValueId id : own.choices)
    facts_[id] = of_choice(id, guard(statement), values[id].inputs[0], values[id].inputs[1]);
  const auto variable = promotable_variable(statement);
  if (variable && std::any_of(own.sources.begin() + 1, own.sources.end(),
                              [&](ValueId id) { return !facts_[id].varies(); }))
    holding_a_constant_.insert(*variable);
}

/// Each loop starts out as countable, and stays so if that makes the test of an exit constant.
bool Facts::drop_uncountable_loops() {
  std::vector<bool> has_known_exit(flow.size());
  for (std::size_t b = 1; b < flow.size(); ++b) {
    if (!is_reached_[b] || branch_constancy(b) == Constancy::varying) continue;
    for (const std::size_t next : flow[b].next) {
      for (std::size_t loop = flow[b].loop; !flow.is_in_loop(next, loop);
           loop = flow[loop].outer_loop)
        has_known_exit[loop] = is_countable_[loop];
    }
  }
  is_countable_.swap(has_known_exit);
  return is_countable_ != has_known_exit;
}

Fact Facts::of_merge(ValueId id) const {
  const std::size_t block = values[id].place;
  const std::vector<std::size_t>& previous = flow[block].previous;
  std::vector<Fact> inputs;
  for (std::size_t i = 0; i < previous.size(); ++i) {
    if (previous[i] < block && can_pass(previous[i], block))
      inputs.push_back(facts_[values[id].inputs[i]]);
  }
  const bool closes_a_cycle = previous.back() >= block;
  const auto is_like_the_first = [&](const Fact& input) { return are_alike(input, inputs[0]); };
  if (!closes_a_cycle && std::ranges::all_of(inputs, is_like_the_first)) return inputs[0];
  Fact merged{.origin = id};
  if (!(closes_a_cycle ? is_countable_[block] : is_doubtful_merge(block))) return merged;
  for (const Fact& input : inputs) {
    if (!input.varies()) merged.constancy = Constancy::perhaps;
    if (input.in_bank != Constancy::varying) merged.in_bank = Constancy::perhaps;
  }
  return merged;
}

Fact Facts::of_choice(ValueId id, const Fact& condition, ValueId if_true, ValueId if_false) const {
  if (condition.is_constant()) return facts_[condition.bits != 0 ? if_true : if_false];
  if (are_alike(facts_[if_true], facts_[if_false])) return facts_[if_true];
  const auto chosen = [&](Constancy Fact::* member) {
    return std::max(std::min(facts_[if_true].*member, facts_[if_false].*member),
                    condition.constancy);
  };
  return {.constancy = chosen(&Fact::constancy), .origin = id, .in_bank = chosen(&Fact::in_bank)};
}

Fact Facts::of_result(std::size_t statement, std::size_t position) const {
  const Statement& written = body.statements[statement];
  const ValueIds& sources = values.of(statement).sources;
  const ValueId id = values.of(statement).results[position];
  if (written.opcode->mnemonic == "selp" && has_shape(written, 3))
    return of_choice(id, facts_[sources[2]], sources[0], sources[1]);

  std::vector<std::uint64_t> constants;
  for (const ValueId source : sources) {
    if (facts_[source].is_constant()) constants.push_back(facts_[source].bits);
  }
  if (constants.size() == sources.size()) {
    if (const auto bits = folded(written, position, constants))
      return {Constancy::constant, *bits, id};
  }
  if (const auto copy = as_copy(statement, position)) return *copy;
  return {.constancy = unfolded_constancy(statement),
          .origin = id,
          .in_bank = bank_constancy(statement)};
}

std::optional<Fact> Facts::as_copy(std::size_t statement, std::size_t position) const {
  const Statement& written = body.statements[statement];
  const Opcode& opcode = *written.opcode;
  if (opcode.mnemonic == "mov")
    return has_shape(written, 1) ? source(statement, 0) : as_repacked(statement, position);
  if (opcode.is_one_of({"and", "or"}) && opcode.has_type({"pred"}) && has_shape(written, 2)) {
    for (const std::size_t k : {0U, 1U}) {
      const Fact& known = source(statement, k);
      const bool decides = (known.bits != 0) == (opcode.mnemonic == "or");
      if (known.is_constant()) return decides ? known : source(statement, 1 - k);
    }
  }
  if (is_bare_unit(written, "rcp")) {
    const auto inner = maker(source(statement, 0));
    if (inner && is_bare_unit(body.statements[*inner], "rcp")) return source(*inner, 0);
  }

  // A change of sign or a flush counts as a copy only of a product, since a fusion absorbs it.
  const std::optional<std::size_t> unit = unit_factor(statement);
  const bool negates = opcode.mnemonic == "neg" && !opcode.has_type({"bf16x2"});
  const bool converts = opcode.mnemonic == "cvt" && opcode.types.size() == 2 &&
                        opcode.types[0] == opcode.types[1] &&
                        opcode.modifiers.size() == (opcode.has_modifier({"ftz"}) ? 1 : 0);
  if (!unit && !((negates || converts) && has_shape(written, 1))) return std::nullopt;
  Fact copy = source(statement, unit ? 1 - *unit : 0);
  const auto made_by = maker(copy);
  if (!made_by || copy.is_constant() || !is_free_product(body.statements[*made_by]))
    return std::nullopt;
  const Opcode& product = *body.statements[*made_by].opcode;
  if (!opcode.has_type({product.types[0]}) ||
      (opcode.has_modifier({"ftz"}) && !product.has_modifier({"ftz"})))
    return std::nullopt;
  copy.is_flushed |= opcode.has_modifier({"ftz"});
  copy.is_negated ^=
      negates || (unit && scalar_value(product.types[0], source(statement, *unit).bits) < 0);
  return copy;
}

/// Packing two halves and unpacking them undo each other, unless they are the halves of an f32.
std::optional<Fact> Facts::as_repacked(std::size_t statement, std::size_t position) const {
  const Statement& written = body.statements[statement];
  const bool unpacks = moves_halves(written, 0);
  if (!unpacks && !moves_halves(written, 1)) return std::nullopt;
  const auto inner = maker(source(statement, 0));
  if (!inner || !moves_halves(body.statements[*inner], unpacks ? 1 : 0) ||
      body.statements[*inner].opcode->types != written.opcode->types)
    return std::nullopt;
  if (unpacks) return source(*inner, position);
  const ValueIds halves{source(statement, 0).origin, source(statement, 1).origin};
  const auto whole = maker(source(*inner, 0));
  if (halves != values.of(*inner).results ||
      (whole && float_type(body.statements[*whole]) == "f32"))
    return std::nullopt;
  return source(*inner, 0);
}

Constancy Facts::unfolded_constancy(std::size_t statement) const {
  const Opcode& opcode = *body.statements[statement].opcode;
  const ValueIds& sources = values.of(statement).sources;
  if (sources.empty()) return Constancy::varying;
  const Fact& first = facts_[sources[0]];
  const Fact& last = facts_[sources.back()];
  bool is_known = false;
  if (const auto variable = promotable_variable(statement)) {
    is_known = holding_a_constant_.contains(*variable);
  } else if (opcode.mnemonic == "shfl") {
    is_known = !first.varies();
  } else if (is_plain_arithmetic(opcode)) {
    is_known = std::ranges::none_of(sources, [&](ValueId id) { return facts_[id].varies(); });
  }
  if (sources.size() == 2 && float_type(body.statements[statement]).empty()) {
    // Integer identities, such as x - x and x & 0.
    const auto may_absorb = [&](const Fact& fact) {
      return opcode.has_type({"pred"}) ? !fact.varies() : fact.is_constant() && fact.bits == 0;
    };
    is_known |= opcode.is_one_of({"setp", "sub", "xor"}) && are_alike(first, last);
    is_known |= (opcode.is_one_of({"and", "mul"}) || opcode.text == "or.pred") &&
                (may_absorb(first) || may_absorb(last));
  }
  return is_known ? Constancy::perhaps : Constancy::varying;
}

Constancy Facts::bank_constancy(std::size_t statement) const {
  const Statement& written = body.statements[statement];
  const Opcode& opcode = *written.opcode;
  const ValueIds& sources = values.of(statement).sources;
  if (sources.empty()) return Constancy::varying;
  Constancy worst = Constancy::constant;
  for (const ValueId id : sources) worst = std::max(worst, facts_[id].immediacy());
  if (worst == Constancy::varying) return worst;

  const Fact& first = facts_[sources[0]];
  const bool reads_the_bank =
      opcode.mnemonic == "ld" && opcode.has_modifier({"param", "param::entry", "const"});
  if ((reads_the_bank && values[first.origin].term != nullptr) || moves_halves(written, 0) ||
      (moves_halves(written, 1) && are_alike(first, facts_[sources.back()])))
    return worst;

  // ptxas sees through some of these, depending on the types and on the flushing.
  const bool keeps_its_type = opcode.types.size() == 2 && opcode.types[0] == opcode.types[1];
  const bool may_stay_in_the_bank =
      reads_the_bank || promotable_variable(statement) || unit_factor(statement) ||
      opcode.is_one_of({"neg", "abs"}) ||
      (is_plain_arithmetic(opcode) && (keeps_its_type || !is_on_floats(written)));
  return may_stay_in_the_bank ? Constancy::perhaps : Constancy::varying;
}

}  // namespace samebits::emulator
