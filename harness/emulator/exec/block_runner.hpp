// Runs the warps of one block, and owns its registers, memories and barriers.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "harness/core/launch.hpp"
#include "harness/emulator/exec/warp_runner.hpp"
#include "harness/emulator/isa/barriers.hpp"

namespace samebits::emulator {

/// What all the blocks of a launch share.
struct LaunchState {
  const Program& program;
  const LaunchConfig& config;
  const AddressSpace& global;
  const AddressSpace& parameters;
  const RegisterFile& initial_registers;  ///< the program's, with the variables' addresses added
};

/// It is reused for one block after another. Its caller chooses which warp runs when.
class BlockRunner {
 public:
  /// Unless `interleaves`, a warp that starts must run on to its end or to a barrier.
  BlockRunner(const LaunchState& launch, bool interleaves);
  BlockRunner(const BlockRunner&) = delete;
  BlockRunner& operator=(const BlockRunner&) = delete;

  /// `block` counts along x, then y, then z.
  void start(std::uint64_t block);

  /// Does nothing if the warp has ended, or waits. Returns whether it opened a barrier.
  /// Throws KernelFault.
  bool run(unsigned warp, std::uint64_t steps, unsigned lane_order);

  [[nodiscard]] unsigned warp_count() const { return static_cast<unsigned>(warps_.size()); }
  [[nodiscard]] bool finished() const { return unfinished_ == 0; }

 private:
  void prepare(unsigned warp);
  void resume_released_warps();
  [[noreturn]] void report(unsigned warp, const LaneFault& fault) const;

  const Program& program_;
  const LaunchConfig& config_;
  std::byte poison_;
  std::uint64_t block_ = 0;
  unsigned unfinished_ = 0;
  unsigned ready_ = 0;  ///< the unfinished warps that do not wait
  std::vector<RegisterFile> registers_;
  std::vector<std::array<Lanes<std::uint32_t>, 3>> thread_places_;  ///< by warp and axis
  std::vector<Bytes> shared_bytes_;
  AddressSpace shared_;
  std::vector<std::vector<Bytes>> local_bytes_;  ///< by thread
  std::vector<AddressSpace> locals_;
  Barriers barriers_;
  std::vector<WarpRunner> warps_;
};

}  // namespace samebits::emulator
