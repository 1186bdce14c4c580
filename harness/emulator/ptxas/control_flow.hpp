// The basic blocks of a PTX body, with their dominators and loops.
#pragma once

#include <cstddef>
#include <cstdint>
#include <exception>
#include <vector>

#include "harness/emulator/ptx/syntax.hpp"

namespace samebits::emulator {

/// Following a body would take much more than linear time or memory.
class TooIntricate : public std::exception {};

/// How surely two statements end up in different blocks of ptxas's own.
enum class Cut : std::uint8_t { none, perhaps, sure };

/// ptxas expands some instructions into branches or calls, and moves nothing across a fence.
Cut cut_by_opcode(const Statement& statement);

/// ptxas turns the guard of plain arithmetic into a selection, and any other guard into a branch.
Cut cut_by_guard(const Statement& statement);

/// Whether it computes its results from its sources in one thread, and does nothing else.
bool is_plain_arithmetic(const Opcode& opcode);

/// Whether only its results matter, so that ptxas may drop it or move it.
bool has_no_effect(const Opcode& opcode);

struct BasicBlock {
  static constexpr std::size_t no_loop = 0;

  std::size_t first = 0;  ///< its statements are [first, end)
  std::size_t end = 0;
  std::vector<std::size_t> next;  ///< the targets of a branch, and then the block that follows
  std::vector<std::size_t> previous;
  std::size_t dominator = 0;
  std::size_t loop = no_loop;        ///< the header of the innermost loop that holds it
  std::size_t outer_loop = no_loop;  ///< of a header: the header of the loop around its own
  bool follows_a_call = false;
};

/// Blocks are numbered in reverse postorder, so only an edge that closes a cycle leads to a lower
/// or equal number. Block 0 is an empty entry, and blocks that no path reaches are left out.
class ControlFlow {
 public:
  explicit ControlFlow(const Function& body);

  [[nodiscard]] std::size_t size() const { return blocks_.size(); }
  [[nodiscard]] const BasicBlock& operator[](std::size_t block) const {
    spend();
    return blocks_[block];
  }

  /// All analyses of the body share a budget that is linear in its size, and each look at a block
  /// spends from it. Throws TooIntricate when it runs out.
  void spend(std::size_t steps = 1) const {
    if (steps > steps_left_) throw TooIntricate();
    steps_left_ -= steps;
  }

  /// 0 for a statement that no path reaches.
  [[nodiscard]] std::size_t block_of(std::size_t statement) const { return block_of_[statement]; }

  [[nodiscard]] bool dominates(std::size_t above, std::size_t below) const;
  [[nodiscard]] bool is_in_loop(std::size_t block, std::size_t header) const;

 private:
  [[nodiscard]] std::size_t common_dominator(std::size_t a, std::size_t b) const;
  void find_dominators();
  void find_loops();

  mutable std::size_t steps_left_;
  std::vector<BasicBlock> blocks_;
  std::vector<std::size_t> block_of_;
  std::vector<std::size_t> preorder_;  ///< in the tree of dominators
  std::vector<std::size_t> subtree_size_;
};

}  // namespace samebits::emulator
