#include "harness/emulator/races/roles.hpp"

#include <algorithm>
#include <set>
#include <span>
#include <utility>

#include "harness/core/text.hpp"

namespace samebits::emulator {
namespace {

/// What a kernel does with the result of an instruction.
struct Fate {
  bool is_used = false;
  bool steers = false;    ///< it decides whether an instruction runs
  bool is_guess = false;  ///< a compare-and-swap compares memory with it
};

/// Follows the value, and those computed from it, a short way along each path.
Fate fate_of(const Program& program, std::size_t origin) {
  constexpr unsigned max_steps_after_use = 256;
  Fate fate;
  std::vector<bool> is_visited(program.code.size());
  std::vector<std::pair<std::size_t, std::set<Register>>> paths{
      {origin + 1, {program.code[origin].result()}}};
  for (unsigned steps = 0; !paths.empty() && steps < max_steps_after_use;) {
    auto [pc, holders] = std::move(paths.back());
    paths.pop_back();
    if (holders.empty() || is_visited[pc]) continue;
    is_visited[pc] = true;
    if (fate.is_used) ++steps;

    const Instruction& instruction = program.code[pc];
    if (instruction.guarded && holders.contains(instruction.guard)) fate.steers = true;
    if (instruction.flow == Flow::branch) paths.emplace_back(instruction.offset, holders);
    if (instruction.flow == Flow::branch || instruction.flow == Flow::exit) {
      if (!instruction.guarded) continue;
    } else if (instruction.def != nullptr && instruction.flow != Flow::poll) {
      const Opcode& opcode = opcode_of(program, instruction);
      const std::span sources = sources_of(instruction);
      const bool uses = std::ranges::any_of(
          sources, [&held = holders](Register source) { return held.contains(source); });
      // The statement's own instructions only move its result about.
      fate.is_used |= uses && instruction.statement != program.code[origin].statement;
      if (sources.size() == 3 && opcode.has_modifier({"cas"}) && holders.contains(sources[1]))
        fate.is_guess = true;
      const bool is_load = instruction.alignment != 0;
      for (const Register result : results_of(instruction)) {
        if (uses && !is_load) {
          holders.insert(result);
        } else if (!instruction.guarded) {
          holders.erase(result);
        }
      }
    }
    paths.emplace_back(pc + 1, std::move(holders));
  }
  return fate;
}

/// The end of the last loop that has a volatile load, or 0 if there is none.
std::size_t end_of_waiting(const Program& program) {
  std::size_t end = 0;
  std::int64_t last_load = -1;
  for (std::size_t pc = 0; pc + 1 < program.code.size(); ++pc) {
    const Instruction& instruction = program.code[pc];
    if (instruction.flow == Flow::poll &&
        opcode_of(program, instruction).has_modifier({"volatile"}))
      last_load = static_cast<std::int64_t>(pc);
    if (instruction.flow == Flow::branch && instruction.offset <= last_load) end = pc;
  }
  return end;
}

Use use_of(const Program& program, std::size_t pc, bool kernel_swaps, bool may_wait) {
  const Opcode& opcode = opcode_of(program, program.code[pc]);
  const bool is_atomic = opcode.has_modifier({"relaxed", "acquire", "release"});
  const bool is_volatile = opcode.has_modifier({"volatile"});
  switch (opcode.row->decoder) {
    case Decoder::load: {
      if (is_atomic) return Use::poll;
      if (!is_volatile && !kernel_swaps) return Use::read;
      const Fate fate = fate_of(program, pc);
      // Shared memory is often volatile only to steer the compiler, as in CUB's BlockStore.
      const bool may_be_flag = is_volatile && (may_wait || program.code[pc].space != Space::shared);
      return fate.is_guess || (may_be_flag && fate.steers) ? Use::poll : Use::read;
    }
    case Decoder::store:
      if (is_atomic) return Use::reduction;
      return is_volatile ? Use::volatile_write : Use::write;
    case Decoder::atomic:
      return opcode.writes_first_operand() && fate_of(program, pc).is_used ? Use::update
                                                                           : Use::reduction;
    default:
      return Use::none;
  }
}

}  // namespace

KernelRoles::KernelRoles(const Program& program) : by_statement(program.kernel.statements.size()) {
  const std::vector<Statement>& statements = program.kernel.statements;
  if (statements.size() > Stamp::max_statements) {
    throw NotModelled("kernel {} has {} statements, and the race detector takes at most {}",
                      quote(readable_name(program.kernel.name)), grouped(statements.size()),
                      grouped(Stamp::max_statements));
  }
  const bool swaps = program.communicates && std::ranges::any_of(statements, [](const auto& one) {
                       return one.opcode->has_modifier({"cas"});
                     });
  const std::size_t last_wait = end_of_waiting(program);
  for (std::size_t pc = 0; pc + 1 < program.code.size(); ++pc) {
    const Instruction& instruction = program.code[pc];
    const Opcode& opcode = opcode_of(program, instruction);
    const bool is_fence = opcode.row->decoder == Decoder::fence;
    if (instruction.alignment == 0 && !is_fence) continue;

    Role& role = by_statement[instruction.statement];
    // The elements of a vector share a role, as a flag and its data may travel together.
    role.use = std::max(role.use, use_of(program, pc, swaps, pc < last_wait));
    role.scope = opcode.has_modifier({"cta", "cluster"}) ? Scope::block : Scope::grid;
    role.releases = is_fence ? !opcode.has_modifier({"proxy", "acquire", "mbarrier_init"})
                             : opcode.has_modifier({"release", "acq_rel"});
    has_listeners |= is_in(role.use, set_of(Use::poll, Use::update));
    has_block_atomics |= role.use != Use::none && role.scope == Scope::block;
  }
}

}  // namespace samebits::emulator
