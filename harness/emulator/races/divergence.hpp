// Checks that all threads of a block come to the same __syncthreads(), which is an aligned barrier
// with no count. A thread may return instead, but it may not skip the barrier and then rejoin the
// others' code. The executor itself notices lanes of one warp that wait at different barriers.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "harness/emulator/races/findings.hpp"

namespace samebits::emulator {

class DivergenceCheck {
 public:
  explicit DivergenceCheck(const Program& program) : code_(program.code) {}

  void start(std::uint64_t block);
  void stores(const Warp& warp, const Instruction& store) {
    last_stores_[warp.index] = {&store, warp.active};
  }
  void exits(unsigned warp, LaneMask lanes);

  // These throw Divergence.
  void arrives(const Warp& warp, const Instruction& barrier, unsigned number);
  void opens(unsigned number);

 private:
  struct Visit {
    const Instruction* instruction;
    unsigned thread;

    [[nodiscard]] ThreadAt place() const { return {thread, instruction->statement}; }
  };

  bool leads_to(const Instruction* from, const Instruction* to);

  const std::vector<Instruction>& code_;
  std::uint64_t block_ = 0;
  std::array<std::pair<const Instruction*, LaneMask>, warp_size> last_stores_;  ///< by warp
  std::vector<Visit> leavers_;  ///< the last stores of threads that exited since the last opening
  std::array<std::optional<Visit>, 16> first_arrivals_;             ///< by barrier
  std::map<const Instruction*, std::vector<bool>> reachable_from_;  ///< as far as it was needed
};

}  // namespace samebits::emulator
