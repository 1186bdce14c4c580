#include "harness/emulator/races/spare_loads.hpp"

#include <algorithm>
#include <set>
#include <span>

namespace samebits::emulator {
namespace {

/// Whether some path from `start` reads the register before it writes it.
bool is_live(const Program& program, std::size_t start, Register which) {
  std::vector<bool> is_visited(program.code.size());
  for (std::vector<std::size_t> next{start}; !next.empty();) {
    const std::size_t pc = next.back();
    next.pop_back();
    if (is_visited[pc]) continue;
    is_visited[pc] = true;
    const Instruction& instruction = program.code[pc];
    if ((instruction.guarded && instruction.guard == which) ||
        std::ranges::count(sources_of(instruction), which) > 0)
      return true;
    if (instruction.flow == Flow::branch) next.push_back(instruction.offset);
    const bool ends = instruction.flow == Flow::branch || instruction.flow == Flow::exit ||
                      std::ranges::count(results_of(instruction), which) > 0;
    if (!ends || instruction.guarded) next.push_back(pc + 1);
  }
  return false;
}

/// Whether the instruction runs in each lane by itself, and orders nothing.
bool is_solitary(const Program& program, const Instruction& instruction) {
  if (instruction.flow != Flow::compute) return false;
  const Opcode& opcode = opcode_of(program, instruction);
  switch (opcode.row->decoder) {
    case Decoder::computation:
    case Decoder::move:
    case Decoder::comparison:
      return true;
    case Decoder::load:
    case Decoder::store:
      return !opcode.has_modifier({"volatile", "relaxed", "acquire", "release"});
    default:
      return false;
  }
}

}  // namespace

void SpareLoads::start() {
  for (std::vector<Waiting>& waiting : waiting_) waiting.clear();
}

SpareLoads::Stores SpareLoads::stores_fed_by(const Instruction& load) const {
  Stores stores;
  std::set<Register> holders{load.result()};
  const auto holds = [&](Register which) { return holders.contains(which); };
  std::size_t pc = &load - program_.code.data() + 1;
  for (; !holders.empty() && is_solitary(program_, program_.code[pc]); ++pc) {
    const Instruction& instruction = program_.code[pc];
    const bool uses = std::ranges::any_of(sources_of(instruction), holds);
    const bool is_access = instruction.alignment != 0;
    if ((instruction.guarded && holds(instruction.guard)) ||
        (is_access && holds(instruction.source(0))))
      return {};
    if (uses && instruction.result_count == 0) {
      if (!is_access || !instruction.guarded) return {};
      stores.push_back(&instruction);
    }
    for (const Register result : results_of(instruction)) {
      if (uses) {
        holders.insert(result);
      } else if (!instruction.guarded) {
        holders.erase(result);
      }
    }
  }
  const auto lives_on = [&](Register which) { return is_live(program_, pc, which); };
  return stores.empty() || std::ranges::any_of(holders, lives_on) ? Stores() : stores;
}

void SpareLoads::load(const Instruction& instruction, const GlobalLoad& load) {
  const auto [known, is_new] = stores_.try_emplace(&instruction);
  if (is_new) known->second = stores_fed_by(instruction);
  const Stores& stores = known->second;
  if (stores.empty()) return check(load, load.lanes);

  std::vector<Waiting>& waiting = waiting_[load.stamp.warp()];
  for (Waiting& older : waiting) {
    if (older.stores == &stores) older.load.lanes &= ~load.lanes;
  }
  std::erase_if(waiting, [](const Waiting& one) { return one.load.lanes == 0; });
  waiting.push_back({&stores, load});
}

void SpareLoads::store(const Warp& warp, const Instruction& store) {
  for (auto& [stores, load] : waiting_[warp.index]) {
    if ((load.lanes & warp.active) == 0 || !std::ranges::binary_search(*stores, &store)) continue;
    check(load, load.lanes & warp.active);
    load.lanes &= ~warp.active;
  }
}

void SpareLoads::check(const GlobalLoad& load, LaneMask lanes) const {
  for_each_lane(lanes, [&](unsigned lane) {
    load.shadow->read(order_, load.start + load.offsets[lane], load.size, load.stamp.by(lane));
  });
}

}  // namespace samebits::emulator
