#include "harness/emulator/ptx/data_flow.hpp"

namespace samebits::emulator {

DataFlow::DataFlow(const Function& body)
    : body_(body),
      results_(body.statements.size()),
      sources_(results_.size()),
      next_(results_.size() + 1),
      previous_(next_.size()) {
  for (std::size_t i = 0; i < results_.size(); ++i) {
    const Statement& statement = body.statements[i];
    const Effect effect = statement.opcode->row->effect;
    const bool branches = effect == Effect::branches;
    if (statement.guard || (!branches && effect != Effect::returns)) next_[i].push_back(i + 1);
    for (const Operand& operand : statement.operands) {
      const bool is_result = &operand == statement.operands.data() &&
                             operand.kind != Operand::Kind::address &&
                             statement.opcode->writes_first_operand();
      for (const Term& term : operand.terms) {
        const auto label = branches ? body.labels.find(term.name) : body.labels.end();
        if (label != body.labels.end()) next_[i].push_back(label->second);
        if (term.kind != Term::Kind::reg) continue;
        (is_result ? results_ : sources_)[i].push_back(term.value);
        (is_result ? writers_ : readers_)[term.value].insert(i);
      }
    }
    for (const std::size_t target : next_[i]) previous_[target].push_back(i);
  }
}

DataFlow::Statements DataFlow::readers(std::size_t writer, std::uint64_t reg) const {
  return reached(writer, reg, next_, readers_);
}

DataFlow::Statements DataFlow::writers(std::size_t reader, std::uint64_t reg) const {
  return reached(reader, reg, previous_, writers_);
}

DataFlow::Statements DataFlow::reached(std::size_t start, std::uint64_t reg, const Edges& edges,
                                       const Uses& wanted) const {
  if (!wanted.contains(reg) || !writers_.contains(reg)) return {};
  const Statements& candidates = wanted.at(reg);
  const Statements& overwriting = writers_.at(reg);
  if (overwriting.size() == 1) return candidates;  // as nearly all of nvcc's registers are

  Statements found;
  std::vector<bool> seen(edges.size());
  for (std::vector<std::size_t> open = edges[start]; !open.empty();) {
    const std::size_t at = open.back();
    open.pop_back();
    if (seen[at]) continue;
    seen[at] = true;
    if (candidates.contains(at)) found.insert(at);
    if (!overwriting.contains(at) || body_.statements[at].guard)
      open.insert(open.end(), edges[at].begin(), edges[at].end());
  }
  return found;
}

}  // namespace samebits::emulator
