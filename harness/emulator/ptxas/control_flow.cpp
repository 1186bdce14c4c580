#include "harness/emulator/ptxas/control_flow.hpp"

#include <algorithm>
#include <utility>

namespace samebits::emulator {
namespace {

constexpr std::size_t steps_for_any_body = 1 << 23;
constexpr std::size_t steps_per_statement = 256;

bool leaves_its_block(const Statement& statement) {
  const Effect effect = statement.opcode->row->effect;
  return effect == Effect::branches || effect == Effect::returns || effect == Effect::traps;
}

/// In the order of the text, after an empty entry, and with an empty block at the end.
std::vector<BasicBlock> blocks_as_written(const Function& body) {
  const std::size_t count = body.statements.size();
  std::vector<bool> is_labelled(count + 1);
  for (const auto& [label, index] : body.labels) is_labelled[index] = true;

  std::vector<BasicBlock> blocks{{.next = {1}}, {}};
  std::vector<std::size_t> block_at(count + 1, 1);
  for (std::size_t i = 1; i <= count; ++i) {
    const Statement& last = body.statements[i - 1];
    blocks.back().end = i;
    if (i == count || is_labelled[i] || leaves_its_block(last) ||
        std::max(cut_by_opcode(last), cut_by_guard(last)) != Cut::none)
      blocks.push_back({.first = i, .end = i});
    block_at[i] = blocks.size() - 1;
  }
  // No label of PTX ends in a colon. inline_calls() puts one that does after each call.
  for (const auto& [label, index] : body.labels)
    blocks[block_at[index]].follows_a_call |= label.ends_with(':');

  for (std::size_t b = 1; b + 1 < blocks.size(); ++b) {
    const Statement& last = body.statements[blocks[b].end - 1];
    if (last.opcode->row->effect == Effect::branches && !last.operands.empty()) {
      for (const Term& target : last.operands.back().terms) {
        if (const auto label = body.labels.find(target.name); label != body.labels.end())
          blocks[b].next.push_back(block_at[label->second]);
      }
    }
    if (last.guard || !leaves_its_block(last)) blocks[b].next.push_back(b + 1);
  }
  return blocks;
}

std::vector<std::size_t> reverse_postorder(const std::vector<BasicBlock>& blocks) {
  std::vector<std::size_t> order;
  std::vector<bool> seen(blocks.size());
  for (std::vector<std::pair<std::size_t, std::size_t>> path{{0, 0}}; !path.empty();) {
    auto& [block, edges_tried] = path.back();
    if (edges_tried == blocks[block].next.size()) {
      order.push_back(block);
      path.pop_back();
    } else if (const std::size_t next = blocks[block].next[edges_tried++]; !seen[next]) {
      seen[next] = true;
      path.emplace_back(next, 0);
    }
  }
  std::ranges::reverse(order);
  return order;
}

}  // namespace

bool is_plain_arithmetic(const Opcode& opcode) {
  return opcode.is_one_of({"mov",   "cvt",   "cvta",  "add", "sub",  "mul",      "mad",  "fma",
                           "div",   "rem",   "neg",   "abs", "min",  "max",      "rcp",  "sqrt",
                           "rsqrt", "ex2",   "lg2",   "sin", "cos",  "tanh",     "setp", "set",
                           "selp",  "slct",  "testp", "and", "or",   "xor",      "not",  "cnot",
                           "lop3",  "shl",   "shr",   "shf", "prmt", "bfe",      "bfi",  "bfind",
                           "brev",  "popc",  "clz",   "sad", "dp4a", "copysign", "dp2a", "mul24",
                           "mad24", "szext", "bmsk"}) &&
         !opcode.has_modifier({"cc"});
}

bool has_no_effect(const Opcode& opcode) {
  if (opcode.mnemonic == "ld") return !opcode.has_modifier({"volatile", "relaxed", "acquire"});
  return is_plain_arithmetic(opcode) || opcode.is_one_of({"shfl", "mma"});
}

Cut cut_by_opcode(const Statement& statement) {
  const Opcode& opcode = *statement.opcode;
  const auto cut_if = [](bool is_cut) { return is_cut ? Cut::sure : Cut::none; };
  if (opcode.is_one_of({"div", "rem", "rcp", "sqrt"}))
    return cut_if(!opcode.has_modifier({"approx", "full"}) && !opcode.has_type({"u32"}));
  if (opcode.mnemonic == "rsqrt")
    return cut_if(opcode.has_type({"f64"}) && !opcode.has_modifier({"ftz"}));
  if (opcode.mnemonic == "bfind") return cut_if(opcode.has_type({"u64", "s64"}));
  if (opcode.is_one_of({"membar", "fence"})) return cut_if(!opcode.has_modifier({"proxy"}));
  const bool passes_an_argument = opcode.mnemonic == "st" && opcode.has_modifier({"param"});
  return cut_if(passes_an_argument || opcode.row->effect == Effect::calls);
}

Cut cut_by_guard(const Statement& statement) {
  if (!statement.guard || is_plain_arithmetic(*statement.opcode)) return Cut::none;
  const Opcode& opcode = *statement.opcode;
  const bool is_known =
      opcode.row->effect != Effect::none && opcode.row->effect != Effect::reads_carry;
  return is_known || opcode.is_one_of({"shfl", "vote", "mma", "cp"}) ? Cut::sure : Cut::perhaps;
}

ControlFlow::ControlFlow(const Function& body)
    : steps_left_(steps_for_any_body + (steps_per_statement * body.statements.size())),
      block_of_(body.statements.size()) {
  std::vector<BasicBlock> written = blocks_as_written(body);
  std::vector<std::size_t> numbers(written.size());
  for (const std::size_t block : reverse_postorder(written)) {
    numbers[block] = blocks_.size();
    blocks_.push_back(std::move(written[block]));
  }
  for (std::size_t b = 0; b < size(); ++b) {
    for (std::size_t i = blocks_[b].first; i < blocks_[b].end; ++i) block_of_[i] = b;
    for (std::size_t& next : blocks_[b].next) {
      next = numbers[next];
      std::vector<std::size_t>& previous = blocks_[next].previous;
      if (previous.empty() || previous.back() != b) previous.push_back(b);
    }
  }
  find_dominators();
  find_loops();
}

std::size_t ControlFlow::common_dominator(std::size_t a, std::size_t b) const {
  spend();
  while (a != b) {
    std::size_t& later = a > b ? a : b;
    later = (*this)[later].dominator;
  }
  return a;
}

/// Cooper, Harvey and Kennedy, "A Simple, Fast Dominance Algorithm".
void ControlFlow::find_dominators() {
  for (std::size_t b = 1; b < size(); ++b) blocks_[b].dominator = blocks_[b].previous[0];
  for (bool has_changed = true; std::exchange(has_changed, false);) {
    for (std::size_t b = 1; b < size(); ++b) {
      // Going from the last predecessor to the first climbs a chain of early exits only once.
      BasicBlock& block = blocks_[b];
      std::size_t common = block.previous.back();
      for (std::size_t i = block.previous.size(); i-- > 0;)
        common = common_dominator(common, block.previous[i]);
      common = common_dominator(common, block.dominator);
      has_changed |= std::exchange(block.dominator, common) != common;
    }
  }

  subtree_size_.assign(size(), 1);
  for (std::size_t b = size(); b-- > 1;) subtree_size_[blocks_[b].dominator] += subtree_size_[b];
  preorder_.assign(size(), 0);
  std::vector<std::size_t> numbered(size(), 1);  // of each subtree
  for (std::size_t b = 1; b < size(); ++b) {
    const std::size_t parent = blocks_[b].dominator;
    preorder_[b] = preorder_[parent] + numbered[parent];
    numbered[parent] += subtree_size_[b];
  }
}

/// Outer loops come first, so that inner ones overwrite them.
void ControlFlow::find_loops() {
  for (std::size_t header = 1; header < size(); ++header) {
    std::vector<std::size_t> open = blocks_[header].previous;
    std::erase_if(open, [&](std::size_t latch) { return !dominates(header, latch); });
    if (open.empty()) continue;
    blocks_[header].outer_loop = std::exchange(blocks_[header].loop, header);
    while (!open.empty()) {
      BasicBlock& block = blocks_[open.back()];
      open.pop_back();
      spend();
      if (std::exchange(block.loop, header) != header)
        open.insert(open.end(), block.previous.begin(), block.previous.end());
    }
  }
}

bool ControlFlow::dominates(std::size_t above, std::size_t below) const {
  return preorder_[below] - preorder_[above] < subtree_size_[above];
}

bool ControlFlow::is_in_loop(std::size_t block, std::size_t header) const {
  std::size_t loop = blocks_[block].loop;
  while (loop > header) loop = (*this)[loop].outer_loop;
  return loop == header;
}

}  // namespace samebits::emulator
