#include "harness/emulator/exec/grid.hpp"

#include <algorithm>
#include <limits>
#include <memory>
#include <numeric>
#include <random>

#include "harness/core/error.hpp"
#include "harness/core/interrupt.hpp"
#include "harness/core/parallel.hpp"
#include "harness/core/text.hpp"
#include "harness/emulator/exec/block_runner.hpp"

namespace samebits::emulator {
namespace {

constexpr std::uint64_t max_block_threads = 1024;
constexpr std::uint32_t max_block_depth = 64;
constexpr std::uint32_t max_grid_height = 65535;
constexpr std::uint32_t max_shared_bytes = 227 << 10;

/// After this many steps the other warps get a turn, in case the running one waits for them.
constexpr std::uint64_t steps_in_a_turn = 1 << 10;

class Grid {
 public:
  explicit Grid(const LaunchState& launch)
      : launch_(launch), config_(launch.config), blocks_(config_.grid.count()) {}

  void run() const {
    if (config_.schedule > Schedule::backwards) {
      run_shuffled();
    } else if (config_.schedule || launch_.program.communicates ||
               (launch_.program.prints && config_.report != nullptr)) {
      run_in_order(config_.schedule == Schedule::backwards);
    } else {
      run_on_all_cores();
    }
  }

 private:
  [[nodiscard]] std::unique_ptr<BlockRunner> new_runner(bool interleaves) const {
    return std::make_unique<BlockRunner>(launch_, interleaves);
  }

  void run_block(BlockRunner& runner, std::uint64_t block, bool backwards) const {
    const std::uint64_t steps =
        launch_.program.communicates ? steps_in_a_turn : std::numeric_limits<std::uint64_t>::max();
    const unsigned count = runner.warp_count();
    runner.start(block);
    for (unsigned turn = 0; !runner.finished(); turn = (turn + 1) % count) {
      // Whichever warp opens a barrier, the first in the order is the first to leave it.
      if (runner.run(backwards ? count - 1 - turn : turn, steps, backwards ? warp_size - 1 : 0))
        turn = count - 1;
    }
  }

  /// A race between two warps hides in one order and shows in the other, so blocks alternate.
  void run_on_all_cores() const {
    std::vector<std::unique_ptr<BlockRunner>> runners(worker_count(blocks_));
    parallel_for(blocks_, [&](std::uint64_t block, unsigned worker) {
      if (!runners[worker]) runners[worker] = new_runner(false);
      run_block(*runners[worker], block, block % 2 == 1);
    });
  }

  void run_in_order(bool backwards) const {
    const std::unique_ptr<BlockRunner> runner = new_runner(launch_.program.communicates);
    for (std::uint64_t i = 0; i < blocks_; ++i) {
      throw_if_interrupted();
      run_block(*runner, backwards ? blocks_ - 1 - i : i, backwards);
    }
  }

  /// A few blocks are under way at once, and their warps take turns of random lengths. The standard
  /// fixes the engine's numbers but not std::shuffle's use of them, so that is written out.
  void run_shuffled() const {
    constexpr std::uint64_t resident_blocks = 3;
    std::mt19937_64 random(static_cast<std::uint64_t>(config_.schedule.value_or(Schedule{})));
    require_memory(blocks_ * sizeof(std::uint64_t), "the order of the blocks");
    std::vector<std::uint64_t> waiting(blocks_);
    std::iota(waiting.begin(), waiting.end(), 0);
    std::vector<std::unique_ptr<BlockRunner>> runners(std::min(blocks_, resident_blocks));
    for (auto& runner : runners) runner = new_runner(true);

    while (!runners.empty()) {
      const auto chosen = runners.begin() + static_cast<std::ptrdiff_t>(random() % runners.size());
      BlockRunner& runner = **chosen;
      if (!runner.finished()) {
        const auto warp = static_cast<unsigned>(random() % runner.warp_count());
        const std::uint64_t longest = 2ULL << (random() % 10);
        const std::uint64_t steps = 1 + (random() % longest);
        runner.run(warp, steps, static_cast<unsigned>(random() % warp_size));
      } else if (waiting.empty()) {
        runners.erase(chosen);
      } else {
        throw_if_interrupted();
        std::swap(waiting[random() % waiting.size()], waiting.back());
        runner.start(waiting.back());
        waiting.pop_back();
      }
    }
  }

  const LaunchState& launch_;
  const LaunchConfig& config_;
  std::uint64_t blocks_;
};

}  // namespace

void check_launch(const KernelInfo& kernel, const LaunchConfig& config,
                  std::span<const Bytes> arguments) {
  const auto [grid, block] = std::pair(config.grid, config.block);
  const auto text = [](Extent e) { return formatted("{}x{}x{}", e.x, e.y, e.z); };
  const std::string name = printable(readable_name(kernel.entry));
  if (grid.x > std::numeric_limits<std::int32_t>::max() ||
      std::max(grid.y, grid.z) > max_grid_height || grid.count() == 0)
    throw KernelFault("{}: cannot launch a grid of {}", name, text(grid));
  const std::uint64_t max_threads = std::min(kernel.max_threads, max_block_threads);
  if (std::max(block.x, block.y) > max_threads || block.z > max_block_depth ||
      block.count() > max_threads || block.count() == 0)
    throw KernelFault("{}: cannot launch blocks of {}; it allows {}", name, text(block),
                      counted(max_threads, "thread"));
  if (const auto& required = kernel.required_block;
      required && *required != std::array<std::uint64_t, 3>{block.x, block.y, block.z})
    throw KernelFault("{}: cannot launch blocks of {}; it requires {}", name, text(block),
                      to_text(Shape(required->begin(), required->end())));
  if (config.shared_bytes + kernel.shared_bytes > max_shared_bytes)
    throw KernelFault("{}: a block has at most {} bytes of shared memory", name,
                      grouped(max_shared_bytes));
  if (!std::ranges::equal(arguments, kernel.parameters, {}, std::ranges::size,
                          &KernelInfo::Parameter::size))
    throw KernelFault("{}: the arguments do not have the sizes of its parameters", name);
}

void run_grid(const Program& program, const LaunchConfig& config, std::span<const Bytes> arguments,
              const AddressSpace& global, const RegisterFile& initial_registers) {
  check_launch(program.info, config, arguments);
  std::vector<Bytes> copies(arguments.begin(), arguments.end());
  const AddressSpace parameters(Space::param, {copies.begin(), copies.end()});
  Grid({program, config, global, parameters, initial_registers}).run();
}

}  // namespace samebits::emulator
