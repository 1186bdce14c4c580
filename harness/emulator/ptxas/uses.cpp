#include "harness/emulator/ptxas/uses.hpp"

namespace samebits::emulator {

Uses::Uses(const Facts& facts)
    : uses_(facts.values.size()), is_live_(facts.body.statements.size()), lingers_(uses_.size()) {
  for (std::size_t i = 0; i < is_live_.size(); ++i) {
    const std::size_t block = facts.flow.block_of(i);
    if (block == 0 || !facts.is_reached(block)) continue;
    const Fact guard = facts.guard(i);
    if (!has_no_effect(*facts.body.statements[i].opcode) &&
        (!guard.is_constant() || guard.bits != 0))
      keep(facts, i);
  }
  while (!unvisited_.empty()) {
    const ValueId id = unvisited_.back();
    unvisited_.pop_back();
    const Value& value = facts.values[id];
    if (value.kind == Value::Kind::result) {
      keep(facts, value.place);
    } else if (value.kind == Value::Kind::choice) {
      const Use use{.block = facts.flow.block_of(value.place), .value = id};
      add(facts, facts.values.of(value.place).guard, use);
      for (const ValueId input : value.inputs) add(facts, input, use);
    } else if (value.kind == Value::Kind::merge) {
      for (std::size_t i = 0; i < value.inputs.size(); ++i) {
        const std::size_t from = facts.flow[value.place].previous[i];
        if (facts.can_pass(from, value.place))
          add(facts, value.inputs[i], {.block = from, .value = id});
      }
    }
  }
  find_lingering_uses(facts);
}

void Uses::find_lingering_uses(const Facts& facts) {
  bool drops_a_block = false;
  for (std::size_t b = 0; b < facts.flow.size(); ++b) drops_a_block |= !facts.is_reached(b);
  for (std::size_t i = 0; drops_a_block && i < is_live_.size(); ++i) {
    if (is_live_[i] || facts.body.statements[i].opcode->is_one_of({"mov", "neg"})) continue;
    for (const ValueId source : facts.values.of(i).sources) lingers_[facts[source].origin] = true;
  }
}

void Uses::add(const Facts& facts, ValueId id, const Use& use) {
  const Fact& fact = facts[id];
  if (fact.is_constant()) return;
  if (uses_[fact.origin].empty()) unvisited_.push_back(fact.origin);
  uses_[fact.origin].push_back(use);
}

void Uses::keep(const Facts& facts, std::size_t statement) {
  if (is_live_[statement]) return;
  is_live_[statement] = true;
  const Use use{facts.flow.block_of(statement), statement};
  const Dependencies& read = facts.values.of(statement);
  if (facts.body.statements[statement].guard) add(facts, read.guard, use);
  for (const ValueId source : read.sources) add(facts, source, use);
}

}  // namespace samebits::emulator
