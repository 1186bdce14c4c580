// After Braun et al., "Simple and Efficient Construction of Static Single Assignment Form".
#include "harness/emulator/ptxas/values.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace samebits::emulator {
namespace {

constexpr std::size_t max_merges = 1 << 20;

bool has_results(const Statement& statement) {
  return !statement.operands.empty() && statement.operands[0].kind != Operand::Kind::address &&
         statement.opcode->writes_first_operand();
}

}  // namespace

Values::Values(const Function& body, const ControlFlow& flow)
    : body_(body),
      flow_(flow),
      values_(1),
      of_(body.statements.size()),
      merges_(flow.size()),
      writes_(body.register_bits.size()),
      is_written_in_order_(writes_.size(), true) {
  for (std::size_t i = 0; i < of_.size(); ++i) {
    if (flow.block_of(i) != 0) define_results(i);
  }
  for (std::size_t i = 0; i < of_.size(); ++i) {
    if (flow.block_of(i) != 0) read_sources(i);
  }
  while (!unfilled_.empty()) {
    const auto [merge, reg] = unfilled_.back();
    unfilled_.pop_back();
    for (const std::size_t block : flow[values_[merge].place].previous) {
      const ValueId input = read(reg, block, flow[block].end);
      values_[merge].inputs.push_back(input);
    }
  }
  drop_needless_merges();
}

ValueId Values::add(Value value) {
  values_.push_back(std::move(value));
  return values_.size() - 1;
}

void Values::define_results(std::size_t statement) {
  const Statement& written = body_.statements[statement];
  if (!has_results(written)) return;
  for (const Term& term : written.operands[0].terms) {
    ValueId value = of_[statement].results.emplace_back(add({Value::Kind::result, statement}));
    if (term.kind != Term::Kind::reg) continue;
    if (written.guard)
      value = of_[statement].choices.emplace_back(add({Value::Kind::choice, statement, {value}}));
    std::vector<Write>& writes = writes_[term.value];
    if (!writes.empty() &&
        !flow_.dominates(flow_.block_of(writes.back().statement), flow_.block_of(statement)))
      is_written_in_order_[term.value] = false;
    writes.push_back({statement, value});
  }
}

void Values::read_sources(std::size_t statement) {
  const Statement& written = body_.statements[statement];
  const auto value_of = [&](const Term& term) {
    if (term.kind != Term::Kind::reg) return add({Value::Kind::term, statement, {}, &term});
    return read(term.value, flow_.block_of(statement), statement);
  };
  Dependencies& found = of_[statement];
  if (written.guard) found.guard = value_of(*written.guard);
  const bool accumulates = written.opcode->mnemonic == "wgmma";
  for (std::size_t i = has_results(written) && !accumulates ? 1 : 0; i < written.operands.size();
       ++i) {
    for (const Term& term : written.operands[i].terms) found.sources.push_back(value_of(term));
  }
  if (found.choices.empty()) return;
  auto choice = found.choices.begin();
  for (const Term& term : written.operands[0].terms) {
    if (term.kind != Term::Kind::reg) continue;
    const ValueId held = value_of(term);
    values_[*choice++].inputs.push_back(held);
  }
}

/// What the register holds in `block`, ahead of the statement `before`.
ValueId Values::read(std::uint64_t reg, std::size_t block, std::size_t before) {
  const std::vector<Write>& writes = writes_[reg];
  if (writes.empty()) return 0;
  if (const std::size_t home = flow_.block_of(writes.back().statement);
      is_written_in_order_[reg] && home != block && flow_.dominates(home, block))
    return writes.back().value;  // as for nearly all of nvcc's registers

  for (; block != 0; block = flow_[block].previous[0], before = flow_[block].end) {
    const auto later = std::ranges::lower_bound(writes, before, {}, &Write::statement);
    if (later != writes.begin() && std::prev(later)->statement >= flow_[block].first)
      return std::prev(later)->value;
    if (flow_[block].previous.size() == 1) continue;
    const auto [known, is_new] = on_entry_.try_emplace((block * writes_.size()) + reg, size());
    if (on_entry_.size() > max_merges) throw TooIntricate();
    if (is_new) unfilled_.emplace_back(add({Value::Kind::merge, block}), reg);
    return known->second;
  }
  return 0;
}

/// A merge of one value with itself is that value.
void Values::drop_needless_merges() {
  for (ValueId id = 0; id < size(); ++id) {
    if (values_[id].kind == Value::Kind::merge) merges_[values_[id].place].push_back(id);
  }
  ValueIds replacements(size());
  std::iota(replacements.begin(), replacements.end(), 0);
  const auto resolve = [&](ValueId& id) {
    for (flow_.spend(); replacements[id] != id; id = replacements[id])
      replacements[id] = replacements[replacements[id]];
  };
  const auto is_needless = [&](ValueId merge) {
    ValueId only = merge;
    for (ValueId& input : values_[merge].inputs) {
      resolve(input);
      if (input == merge || input == only) continue;
      if (only != merge) return false;
      only = input;
    }
    replacements[merge] = only;
    return only != merge;
  };
  for (bool has_changed = true; std::exchange(has_changed, false);) {
    flow_.spend(merges_.size());
    for (ValueIds& merges : merges_) has_changed |= std::erase_if(merges, is_needless) != 0;
  }
  for (Value& value : values_) std::ranges::for_each(value.inputs, resolve);
  for (Dependencies& statement : of_) {
    resolve(statement.guard);
    std::ranges::for_each(statement.sources, resolve);
  }
}

}  // namespace samebits::emulator
