#include "harness/emulator/emulator.hpp"

#include <algorithm>
#include <limits>
#include <memory>
#include <numeric>
#include <random>

#include "harness/core/error.hpp"
#include "harness/core/interrupt.hpp"
#include "harness/core/parallel.hpp"
#include "harness/core/text.hpp"
#include "harness/emulator/decode/lowering.hpp"
#include "harness/emulator/decode/temporaries.hpp"
#include "harness/emulator/exec/block_runner.hpp"
#include "harness/emulator/ptx/names.hpp"

namespace samebits::emulator {
namespace {

constexpr std::uint64_t most_block_threads = 1024;
constexpr std::uint32_t most_block_depth = 64;
constexpr std::uint32_t most_grid_height = 65535;
constexpr std::uint32_t most_shared_bytes = 227 << 10;

/// Gives the other warps a turn, in case this one waits for them.
constexpr std::uint64_t steps_in_a_turn = 1 << 10;

class Grid {
 public:
  Grid(const Program& kernel, const Launch& launch, const AddressSpace& global,
       const AddressSpace& parameters)
      : kernel_(kernel),
        launch_(launch),
        global_(global),
        parameters_(parameters),
        blocks_(launch.grid.count()) {}

  void run() const {
    if (launch_.schedule > Schedule::backwards) {
      run_shuffled();
    } else if (launch_.schedule || kernel_.communicates) {
      run_in_order(launch_.schedule == Schedule::backwards);
    } else {
      run_on_all_cores();
    }
  }

 private:
  [[nodiscard]] std::unique_ptr<BlockRunner> new_runner(bool interleaves) const {
    return std::make_unique<BlockRunner>(kernel_, launch_, global_, parameters_, interleaves);
  }

  void run_block(BlockRunner& runner, std::uint64_t block, bool backwards) const {
    const std::uint64_t steps =
        kernel_.communicates ? steps_in_a_turn : std::numeric_limits<std::uint64_t>::max();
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
    const std::unique_ptr<BlockRunner> runner = new_runner(kernel_.communicates);
    for (std::uint64_t i = 0; i < blocks_; ++i) {
      throw_if_interrupted();
      run_block(*runner, backwards ? blocks_ - 1 - i : i, backwards);
    }
  }

  /// A few blocks are under way at once, and their warps take turns of random lengths. The standard
  /// fixes the engine's numbers but not std::shuffle's use of them, so that is written out.
  void run_shuffled() const {
    constexpr std::uint64_t resident_blocks = 3;
    std::mt19937_64 random(static_cast<std::uint64_t>(launch_.schedule.value_or(Schedule{})));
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

  const Program& kernel_;
  const Launch& launch_;
  const AddressSpace& global_;
  const AddressSpace& parameters_;
  std::uint64_t blocks_;
};

}  // namespace

const Program& Module::kernel(std::string_view name) const {
  const std::scoped_lock lock(mutex_);
  if (const auto known = decoded_.find(name); known != decoded_.end()) return known->second;
  const auto entry = std::ranges::find(ptx_.kernels, name, &Entry::name);
  if (entry == ptx_.kernels.end()) throw CannotRun("the PTX has no kernel named {}", quote(name));
  Program program = decode(with_shared_temporaries(standalone(ptx_, *entry)));
  return decoded_.emplace(name, std::move(program)).first->second;
}

void check_launch(const Entry& kernel, const Launch& launch, std::span<const Bytes> arguments) {
  const auto [grid, block] = std::pair(launch.grid, launch.block);
  const auto text = [](Extent e) { return formatted("{}x{}x{}", e.x, e.y, e.z); };
  const std::string name = printable(readable_name(kernel.name));
  if (grid.x > std::numeric_limits<std::int32_t>::max() ||
      std::max(grid.y, grid.z) > most_grid_height || grid.count() == 0)
    throw KernelFault("{}: cannot launch a grid of {}", name, text(grid));
  const std::uint64_t most_threads = std::min(kernel.most_threads, most_block_threads);
  if (std::max(block.x, block.y) > most_threads || block.z > most_block_depth ||
      block.count() > most_threads || block.count() == 0)
    throw KernelFault("{}: cannot launch blocks of {}; it allows {}", name, text(block),
                      counted(most_threads, "thread"));
  if (const auto& required = kernel.required_block;
      required && *required != std::array<std::uint64_t, 3>{block.x, block.y, block.z})
    throw KernelFault("{}: cannot launch blocks of {}; it requires {}", name, text(block),
                      to_text(Shape(required->begin(), required->end())));
  std::uint64_t shared_bytes = launch.shared_bytes;
  for (const Variable& variable : kernel.shared) shared_bytes += variable.size;
  if (shared_bytes > most_shared_bytes)
    throw KernelFault("{}: a block has at most {} bytes of shared memory", name,
                      grouped(most_shared_bytes));
  if (!std::ranges::equal(arguments, kernel.parameters, {}, std::ranges::size, &Variable::size))
    throw KernelFault("{}: the arguments do not have the sizes of its parameters", name);
}

void run(const Program& kernel, const Launch& launch, std::vector<Bytes> arguments,
         const GlobalMemory& memory) {
  check_launch(kernel.entry, launch, arguments);
  const AddressSpace parameters(Space::param, {arguments.begin(), arguments.end()});
  GlobalMemory::View global = memory.view();
  std::vector<Bytes> variables = memory_for(kernel.entry.globals);
  for (Bytes& variable : variables) global.space.add_table(variable);
  Grid(kernel, launch, global.space, parameters).run();
}

}  // namespace samebits::emulator
