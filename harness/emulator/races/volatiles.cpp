#include "harness/emulator/races/volatiles.hpp"

#include <algorithm>

namespace samebits::emulator {
namespace {

bool is_a_number(const Term& term) {
  return term.kind == Term::Kind::integer || term.kind == Term::Kind::f32 ||
         term.kind == Term::Kind::f64;
}

}  // namespace

Volatiles::Volatiles(const Function& kernel, const Branches& branches)
    : statements_(kernel.statements), branches_(branches), flow_(kernel), data_(kernel) {
  for (const auto& [load, decided] : branches) {
    for (std::size_t loop = flow_[flow_.block_of(load)].loop; loop != BasicBlock::no_loop;
         loop = flow_[loop].outer_loop) {
      const auto ends_it = [&](std::size_t branch) { return decides_turn(branch, loop); };
      if (std::ranges::any_of(decided, ends_it) && !moves_on_each_turn(load, loop))
        wait_loops_.insert(loop);
    }
  }
}

bool Volatiles::waits(std::size_t load) const {
  return std::ranges::any_of(branches_.at(load), [&](std::size_t branch) {
    return std::ranges::any_of(wait_loops_, [&](std::size_t loop) {
      return decides_turn(branch, loop) || decides_entry(branch, loop);
    });
  });
}

bool Volatiles::is_in_a_loop(std::size_t statement) const {
  return flow_[flow_.block_of(statement)].loop != BasicBlock::no_loop;
}

bool Volatiles::stores_constants(std::size_t store) const {
  const auto sets_a_number = [&](std::size_t writer) {
    const Statement& statement = statements_[writer];
    return statement.opcode->mnemonic == "mov" && statement.operands.size() == 2 &&
           std::ranges::all_of(statement.operands[1].terms, is_a_number);
  };
  return std::ranges::all_of(statements_[store].operands[1].terms, [&](const Term& value) {
    return value.kind != Term::Kind::reg ||
           std::ranges::all_of(data_.writers(store, value.value), sets_a_number);
  });
}

/// Whether it may leave the loop, or begin the next turn. A guarded return has one successor.
bool Volatiles::decides_turn(std::size_t branch, std::size_t loop) const {
  const std::size_t block = flow_.block_of(branch);
  const std::vector<std::size_t>& next = flow_[block].next;
  return flow_.is_in_loop(block, loop) && (statements_[branch].opcode->is_one_of({"ret", "exit"}) ||
                                           std::ranges::any_of(next, [&](std::size_t to) {
                                             return to == loop || !flow_.is_in_loop(to, loop);
                                           }));
}

/// Compilers often put a loop's first load and test in front of it.
bool Volatiles::decides_entry(std::size_t branch, std::size_t loop) const {
  const std::size_t block = flow_.block_of(branch);
  return !flow_.is_in_loop(block, loop) &&
         std::ranges::any_of(flow_[block].next, [&](std::size_t to) {
           return to == loop || (flow_[to].previous.size() == 1 && flow_.dominates(to, loop));
         });
}

/// Whether every turn adds to the load's address, as in a search of an array.
bool Volatiles::moves_on_each_turn(std::size_t load, std::size_t loop) const {
  const Term& base = statements_[load].operands[1].terms[0];
  if (base.kind != Term::Kind::reg) return false;
  return std::ranges::any_of(data_.writers(load, base.value), [&](std::size_t writer) {
    const Statement& step = statements_[writer];
    const std::size_t block = flow_.block_of(writer);
    const auto comes_after_it = [&](std::size_t from) {
      return !flow_.is_in_loop(from, loop) || flow_.dominates(block, from);
    };
    return step.opcode->mnemonic == "add" && !step.guard && step.operands.size() == 3 &&
           std::ranges::all_of(step.operands[2].terms, is_a_number) &&
           std::ranges::count(data_.sources(writer), base.value) > 0 &&
           data_.writers(writer, base.value).contains(writer) && flow_.is_in_loop(block, loop) &&
           std::ranges::all_of(flow_[loop].previous, comes_after_it);
  });
}

}  // namespace samebits::emulator
