#include "harness/emulator/ptxas/layout.hpp"

#include <algorithm>

namespace samebits::emulator {
namespace {

std::set<std::size_t> reached_from(const Facts& facts, std::size_t start, const auto& may_pass) {
  std::set<std::size_t> reached{start};
  for (std::vector<std::size_t> open{start}; !open.empty();) {
    const std::size_t from = open.back();
    open.pop_back();
    for (const std::size_t to : facts.flow[from].next) {
      if (facts.can_pass(from, to) && may_pass(from, to) && reached.insert(to).second)
        open.push_back(to);
    }
  }
  return reached;
}

bool is_warp_sync(const Opcode& opcode) {
  if (opcode.mnemonic == "bar") return opcode.has_modifier({"warp"});
  if (opcode.mnemonic == "barrier") return !opcode.has_modifier({"aligned"});
  return opcode.is_one_of({"shfl", "vote", "match", "redux"});
}

}  // namespace

Layout::Layout(const Facts& facts, const Uses& uses)
    : facts_(facts),
      uses_(uses),
      leaders_(facts.flow.size()),
      earliest_(facts.body.statements.size()),
      warp_syncs_(earliest_.size()) {
  find_idle_loops();
  find_turns();
  std::size_t syncs = 0;
  for (std::size_t b = 1; b < leaders_.size(); ++b) {
    leaders_[b] = b;
    for (const std::size_t from : facts.flow[b].previous) {
      if (from < b && facts.can_pass(from, b) && cut(from, b) == Cut::none)
        leaders_[b] = leaders_[from];
    }
    for (std::size_t i = facts.flow[b].first; i < facts.flow[b].end; ++i) {
      earliest_[i] = earliest_block(i);
      warp_syncs_[i] = syncs;
      if (uses.is_live(i) && is_warp_sync(*facts.body.statements[i].opcode)) ++syncs;
    }
  }
}

void Layout::find_idle_loops() {
  const ControlFlow& flow = facts_.flow;
  is_idle_.assign(flow.size(), true);
  is_idle_[BasicBlock::no_loop] = false;
  const auto need = [&](std::size_t loop) {
    for (; is_idle_[loop]; loop = flow[loop].outer_loop) is_idle_[loop] = false;
  };
  for (std::size_t i = 0; i < earliest_.size(); ++i) {
    const Opcode& opcode = *facts_.body.statements[i].opcode;
    if (uses_.is_live(i) && !has_no_effect(opcode) && opcode.mnemonic != "bra")
      need(flow[flow.block_of(i)].loop);
  }
  for (ValueId id = 1; id < facts_.values.size(); ++id) {
    if (facts_.values[id].kind == Value::Kind::term) continue;
    const std::size_t loop = flow[facts_.values.block_of(id)].loop;
    if (std::ranges::any_of(uses_.of(id), [&](const Use& use) { return escapes(use, loop); }))
      need(loop);
  }
}

bool Layout::escapes(const Use& use, std::size_t loop) const {
  return !facts_.flow.is_in_loop(use.statement ? use.block : facts_.values.block_of(use.value),
                                 loop);
}

/// Uses come after their values, except at a header's merges, which serve the next turn.
void Layout::find_turns() {
  turns_.resize(facts_.values.size());
  for (std::size_t b = facts_.flow.size(); b-- > 1;) {
    const BasicBlock& block = facts_.flow[b];
    if (block.loop == BasicBlock::no_loop) continue;
    const auto examine = [&](ValueId id) {
      for (const Use& use : uses_.of(id)) turns_[id] |= turns_served(use, block.loop);
    };
    for (std::size_t i = block.end; i-- > block.first;) {
      std::ranges::for_each(facts_.values.of(i).choices, examine);
      std::ranges::for_each(facts_.values.of(i).results, examine);
    }
    for (const ValueId merge : facts_.values.merges(b)) {
      if (b != block.loop) examine(merge);
    }
  }
}

Layout::Turns Layout::turns_served(const Use& use, std::size_t loop) const {
  constexpr Turns all{.earlier = true, .last = true};
  if (escapes(use, loop)) return {.last = true};
  if (facts_.flow[use.block].loop != loop) return all;
  if (!use.statement) {
    const Value& value = facts_.values[use.value];
    if (value.kind != Value::Kind::merge || facts_.flow[value.place].loop != value.place)
      return turns_[use.value];
    return value.place == loop ? Turns{.earlier = true} : all;
  }
  if (!has_no_effect(*facts_.body.statements[*use.statement].opcode)) return all;
  Turns served;
  for (const ValueId id : facts_.values.of(*use.statement).results) served |= turns_[id];
  return served;
}

bool Layout::serves_every_turn(const Use& use) const {
  const Turns served = turns_served(use, facts_.flow[use.block].loop);
  return served.earlier && served.last;
}

std::size_t Layout::earliest_block(std::size_t statement) const {
  if (!has_no_effect(*facts_.body.statements[statement].opcode))
    return facts_.flow.block_of(statement);
  std::size_t block = 0;
  for (const ValueId source : facts_.values.of(statement).sources) {
    const Value& value = facts_.values[facts_[source].origin];
    if (value.kind == Value::Kind::merge) block = std::max(block, value.place);
    if (value.kind == Value::Kind::result || value.kind == Value::Kind::choice)
      block = std::max(block, earliest_[value.place]);
  }
  return block;
}

bool Layout::may_be_hoisted(std::size_t statement) const {
  return earliest_[statement] < facts_.flow[facts_.flow.block_of(statement)].loop;
}

bool Layout::may_be_copied_without(std::size_t block, std::size_t other) const {
  const ControlFlow& flow = facts_.flow;
  std::size_t loop = flow[block].loop;
  while (!flow.is_in_loop(other, loop) && !facts_.is_unrollable(loop)) loop = flow[loop].outer_loop;
  return !flow.is_in_loop(other, loop);
}

Cut Layout::cut(std::size_t from, std::size_t to) const {
  const Cut found = std::max(cut_on_leaving(from, to), cut_on_entering(from, to));
  const bool may_vanish = is_idle_[facts_.flow[from].loop] || is_idle_[facts_.flow[to].loop];
  return may_vanish ? std::min(found, Cut::perhaps) : found;
}

Cut Layout::cut_on_leaving(std::size_t from, std::size_t to) const {
  const BasicBlock& block = facts_.flow[from];
  if (block.first == block.end) return Cut::none;
  const std::size_t last = block.end - 1;
  const Statement& statement = facts_.body.statements[last];
  const Fact guard = facts_.guard(last);
  const bool is_indexed = statement.opcode->mnemonic == "brx";
  const Constancy choice = is_indexed && block.next.size() > 1
                               ? std::max(facts_.source(last, 0).constancy, Constancy::perhaps)
                               : guard.constancy;

  Cut by_choice = is_indexed ? Cut::sure : cut_by_guard(statement);
  if (choice == Constancy::constant) by_choice = Cut::none;
  // Unrolling drops most copies of a loop's test.
  const bool leaves_a_loop = std::ranges::any_of(
      block.next, [&](std::size_t next) { return !facts_.flow.is_in_loop(next, block.loop); });
  const bool goes_on_unrolled =
      leaves_a_loop && facts_.is_unrollable(block.loop) && facts_.flow.is_in_loop(to, block.loop);
  if (choice == Constancy::perhaps || goes_on_unrolled || has_empty_arms(from))
    by_choice = std::min(by_choice, Cut::perhaps);

  const Cut found = std::max(by_choice, cut_by_opcode(statement));
  const ValueIds& results = facts_.values.of(last).results;
  const bool may_vanish =
      !uses_.is_live(last) || (!results.empty() && !facts_[results[0]].varies());
  return may_vanish ? std::min(found, Cut::perhaps) : found;
}

Cut Layout::cut_on_entering(std::size_t from, std::size_t to) const {
  const BasicBlock& block = facts_.flow[to];
  if (block.follows_a_call) return Cut::sure;
  if (from >= to) return facts_.is_unrollable(to) ? Cut::perhaps : Cut::sure;
  Cut found = Cut::none;
  for (const std::size_t other : block.previous) {
    if (other == from || !facts_.can_pass(other, to)) continue;
    const bool may_vanish = other >= to
                                ? facts_.is_countable(to)
                                : facts_.is_doubtful_merge(to) || has_empty_arms(block.dominator);
    if (!may_vanish) return Cut::sure;
    found = Cut::perhaps;
  }
  return found;
}

/// Whether both ways of a branch lead to one place, with nothing but dead code on them.
bool Layout::has_empty_arms(std::size_t block) const {
  const ControlFlow& flow = facts_.flow;
  if (flow[block].next.size() != 2) return false;
  const auto is_passed_over = [&](std::size_t b) {
    for (std::size_t i = flow[b].first; i < flow[b].end; ++i) {
      if (uses_.is_live(i) && facts_.body.statements[i].opcode->mnemonic != "bra") return false;
    }
    return flow[b].next.size() == 1 && flow[b].next[0] > b;
  };
  std::size_t early = flow[block].next[0];
  std::size_t late = flow[block].next[1];
  while (early != late) {
    if (early > late) std::swap(early, late);
    if (!is_passed_over(early)) return false;
    early = flow[early].next[0];
  }
  return std::ranges::all_of(facts_.values.merges(late),
                             [&](ValueId merge) { return uses_.of(merge).empty(); });
}

std::set<std::size_t> Layout::perhaps_joined(std::size_t start) const {
  return reached_from(facts_, start,
                      [&](std::size_t from, std::size_t to) { return cut(from, to) != Cut::sure; });
}

bool Layout::surely_leads_to(std::size_t start, const std::set<std::size_t>& blocks) const {
  if (blocks.empty() || blocks.contains(start)) return !blocks.empty();
  const ControlFlow& flow = facts_.flow;
  std::size_t loop = flow[start].loop;
  while (loop != BasicBlock::no_loop && !facts_.is_unrollable(loop)) loop = flow[loop].outer_loop;
  const auto is_sure = [&](std::size_t from, std::size_t to) {
    return from < to && to <= *blocks.rbegin() && flow.is_in_loop(to, loop) &&
           !facts_.has_doubtful_branch(from);
  };
  return std::ranges::any_of(reached_from(facts_, start, is_sure),
                             [&](std::size_t block) { return blocks.contains(block); });
}

}  // namespace samebits::emulator
