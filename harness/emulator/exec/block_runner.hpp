#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "harness/emulator/exec/launch.hpp"
#include "harness/emulator/exec/warp_runner.hpp"

namespace samebits::emulator {

/// The registers and memories of one block at a time. Its caller chooses which warp runs when.
class BlockRunner {
 public:
  /// Unless `interleaves`, a warp that starts must run on to its end or to a barrier.
  BlockRunner(const Program& kernel, const Launch& launch, const AddressSpace& global,
              const AddressSpace& parameters, bool interleaves);
  BlockRunner(const BlockRunner&) = delete;
  BlockRunner& operator=(const BlockRunner&) = delete;

  /// `block` counts along x, then y, then z.
  void start(std::uint64_t block);

  /// Does nothing if the warp has ended, or waits at a barrier. Returns whether it was the last
  /// to arrive at one. Throws KernelFault.
  bool run(unsigned warp, std::uint64_t steps, unsigned lane_order);

  [[nodiscard]] unsigned warp_count() const { return static_cast<unsigned>(warps_.size()); }
  [[nodiscard]] bool finished() const { return ready_ == 0; }

 private:
  void prepare(unsigned warp);
  void open_barrier();

  const Program& kernel_;
  const Launch& launch_;
  std::byte poison_;
  std::uint64_t block_ = 0;
  unsigned ready_ = 0;
  std::vector<Registers> registers_;
  std::vector<std::array<Lanes<std::uint32_t>, 3>> thread_places_;  ///< by warp and axis
  std::vector<Bytes> shared_bytes_;
  AddressSpace shared_;
  std::vector<std::vector<Bytes>> local_bytes_;  ///< by thread
  std::vector<AddressSpace> locals_;
  BarrierVotes votes_;
  std::vector<WarpRunner> warps_;
};

/// Zeros, after any initial contents.
std::vector<Bytes> memory_for(const std::vector<Variable>& declared);

}  // namespace samebits::emulator
