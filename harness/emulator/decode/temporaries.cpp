#include "harness/emulator/decode/temporaries.hpp"

#include <map>
#include <set>

namespace samebits::emulator {
namespace {

/// Whether the statement always overwrites `term`.
bool always_writes(const Statement& statement, const Term& term) {
  return !statement.guard && !statement.operands.empty() &&
         statement.operands[0].kind == Operand::Kind::single &&
         &term == statement.operands[0].terms.data() && statement.opcode->writes_first_operand();
}

/// The statements from a register's first mention to its last.
struct Life {
  std::size_t first;
  std::size_t last;
  bool is_temporary;
};

std::map<std::uint64_t, Life> lives_in(Function& kernel) {
  std::set<std::size_t> labelled;
  for (const auto& [label, index] : kernel.labels) labelled.insert(index);

  std::map<std::uint64_t, Life> lives;
  std::size_t latest_label = 0;
  for (std::size_t index = 0; index < kernel.statements.size(); ++index) {
    if (labelled.contains(index)) latest_label = index;
    Statement& statement = kernel.statements[index];
    statement.for_each_term([&](const Term& term) {
      if (term.kind != Term::Kind::reg) return;
      const auto [found, is_new] =
          lives.try_emplace(term.value, Life{index, index, always_writes(statement, term)});
      Life& life = found->second;
      if (!is_new && (life.first == index || life.first < latest_label)) life.is_temporary = false;
      life.last = index;
    });
  }
  return lives;
}

}  // namespace

Function with_shared_temporaries(Function kernel) {
  const std::map<std::uint64_t, Life> lives = lives_in(kernel);
  std::map<std::uint64_t, std::uint64_t> homes;
  std::map<unsigned, std::vector<std::uint64_t>> vacant_by_bits;
  for (std::size_t index = 0; index < kernel.statements.size(); ++index) {
    std::set<std::uint64_t> vacated;
    kernel.statements[index].for_each_term([&](Term& term) {
      if (term.kind != Term::Kind::reg || !lives.at(term.value).is_temporary) return;
      const Life& life = lives.at(term.value);
      std::uint64_t& home = homes.try_emplace(term.value, term.value).first->second;
      std::vector<std::uint64_t>& vacant = vacant_by_bits[kernel.register_bits[term.value]];
      if (life.first == index && !vacant.empty()) {
        home = vacant.back();
        vacant.pop_back();
      }
      if (life.last == index) vacated.insert(home);
      term.value = home;
    });
    // A register is vacant only after the statement, which may decode into several instructions.
    for (const std::uint64_t home : vacated)
      vacant_by_bits[kernel.register_bits[home]].push_back(home);
  }
  return kernel;
}

}  // namespace samebits::emulator
