#include "harness/emulator/exec/scheduler.hpp"

#include <algorithm>
#include <bit>
#include <functional>
#include <limits>
#include <memory>
#include <numeric>
#include <random>

#include "harness/core/interrupt.hpp"
#include "harness/core/text.hpp"

namespace samebits::emulator {
namespace {

/// After this many steps the other warps get a turn, in case the running one waits for them.
constexpr std::uint64_t steps_in_a_turn = 1 << 10;

constexpr std::uint64_t shuffled_blocks_at_once = 3;

/// The first shuffle keeps warps and blocks in step from one poll to the next. Chance would seldom
/// put one thread's test of a lock between another's test and its taking of the lock.
constexpr Schedule in_step{2};

/// The blocks that have not started. The standard fixes the engine's numbers but not std::shuffle's
/// use of them, so that is written out.
class UnstartedBlocks {
 public:
  UnstartedBlocks(std::uint64_t count, Schedule schedule) : schedule_(schedule), left_(count) {
    if (schedule <= Schedule::backwards) return;
    require_memory(count * sizeof(std::uint64_t), "the order of the blocks");
    shuffled_.resize(count);
    std::iota(shuffled_.begin(), shuffled_.end(), 0);
    is_started_.resize(count);
  }

  [[nodiscard]] std::uint64_t count() const { return left_; }

  std::uint64_t take_next(std::mt19937_64& random) {
    if (schedule_ == Schedule::forwards) return take_lowest();
    if (schedule_ == Schedule::backwards) return lowest_ + --left_;
    std::uint64_t block = 0;
    do {
      std::swap(shuffled_[random() % shuffled_.size()], shuffled_.back());
      block = shuffled_.back();
      shuffled_.pop_back();
    } while (block < lowest_);
    is_started_[block] = true;
    --left_;
    return block;
  }

  std::uint64_t take_lowest() {
    while (!is_started_.empty() && is_started_[lowest_]) ++lowest_;
    --left_;
    return lowest_++;
  }

 private:
  Schedule schedule_;
  std::uint64_t left_;
  std::uint64_t lowest_ = 0;  ///< all below this have started
  std::vector<std::uint64_t> shuffled_;
  std::vector<bool> is_started_;  ///< by the shuffle
};

class Scheduler {
 public:
  explicit Scheduler(const LaunchState& launch)
      : launch_(launch),
        schedule_(launch.config.schedule.value_or(Schedule::forwards)),
        shuffles_(schedule_ > Schedule::backwards),
        random_(static_cast<std::uint64_t>(schedule_)),
        unstarted_(launch.config.grid.count(), schedule_),
        usual_count_(std::min(unstarted_.count(), shuffles_ ? shuffled_blocks_at_once : 1)),
        pauses_{.at_new_polls = schedule_ == in_step} {}

  void run() {
    while (running_.size() < usual_count_) running_.push_back(spare_runner());
    while (!running_.empty()) {
      const auto chosen = running_.begin() +
                          static_cast<std::ptrdiff_t>(shuffles_ ? random_() % running_.size() : 0);
      BlockRunner& runner = **chosen;
      if (!runner.finished() && (runner.is_stalled() || runner.has_paused())) {
        stalled_.push_back(&runner);
        running_.erase(chosen);
      } else if (!runner.finished()) {
        give_turn(runner);
      } else if (unstarted_.count() == 0 || running_.size() + stalled_.size() > usual_count_) {
        spare_.push_back(&runner);
        running_.erase(chosen);
        rounds_ = 0;
      } else {
        start(runner, unstarted_.take_next(random_));
      }
      if (running_.empty() && !stalled_.empty()) begin_round();
    }
    for (const auto& runner : runners_) runner->add_to_report();
  }

 private:
  BlockRunner* spare_runner() {
    if (spare_.empty()) {
      const bool interleaves = shuffles_ || launch_.program.communicates;
      return runners_.emplace_back(std::make_unique<BlockRunner>(launch_, interleaves, &pauses_))
          .get();
    }
    BlockRunner* const runner = spare_.back();
    spare_.pop_back();
    return runner;
  }

  void start(BlockRunner& runner, std::uint64_t block) {
    throw_if_interrupted();
    runner.start(block);
    rounds_ = 0;
  }

  void give_turn(BlockRunner& runner) {
    if (!shuffles_) return run_warps_in_order(runner, schedule_ == Schedule::backwards);
    const auto warp = static_cast<unsigned>(random_() % runner.warp_count());
    const std::uint64_t longest = 2ULL << (random_() % 10);
    const std::uint64_t steps = 1 + (random_() % longest);
    const auto lane_order = static_cast<unsigned>(random_() % warp_size);
    runner.run(warp, steps, lane_order);
    if (!pauses_.at_new_polls || !runner.has_paused()) return;
    for (unsigned other = 1; other < runner.warp_count() && !runner.is_stalled(); ++other)
      runner.run((warp + other) % runner.warp_count(), steps_in_a_turn, lane_order);
  }

  /// Every block under way is stalled or has paused. They all go on, the paused ones last. Half as
  /// many as are stalled start to help them, so that a barrier of the whole grid takes few rounds.
  void begin_round() {
    throw_if_interrupted();
    std::swap(running_, stalled_);
    const std::uint64_t most = max_resident_blocks(launch_.config.block) + usual_count_ - 1;
    const std::uint64_t paused = std::ranges::count_if(running_, &BlockRunner::has_paused);
    const std::uint64_t newcomers =
        paused == running_.size() ? 0 : 1 + ((running_.size() - paused) / 2);
    const std::uint64_t wanted = std::min(most, running_.size() + newcomers);
    while (running_.size() < wanted && unstarted_.count() > 0) {
      require_memory(running_.size() * running_[0]->bytes(), "blocks that wait for each other");
      start(*running_.emplace_back(spare_runner()), unstarted_.take_lowest());
    }
    std::ranges::sort(running_, {}, &BlockRunner::block);
    if (paused == 0) check_for_deadlock();
    if (schedule_ == Schedule::backwards) std::ranges::reverse(running_);
    std::ranges::stable_partition(running_, std::logical_not(), &BlockRunner::has_paused);
    for (BlockRunner* const runner : running_) runner->try_again();
  }

  /// Blocks that come back to an earlier state will do so for ever. Reading the state is slow, so
  /// it is compared only in the few rounds after each power of two.
  void check_for_deadlock() {
    constexpr std::uint64_t rounds_compared = 8;
    ++rounds_;
    const std::uint64_t since_saved = rounds_ - std::bit_floor(rounds_);
    if (rounds_ < 2 * rounds_compared || since_saved > rounds_compared) return;
    std::uint64_t digest = 0;
    for (const BlockRunner* const runner : running_) digest = mixed(digest, runner->digest());
    if (since_saved == 0) saved_digest_ = digest;
    if (since_saved == 0 || digest != saved_digest_) return;
    if (unstarted_.count() == 0)
      running_[0]->report_wait("deadlock: it waits for memory that no thread will change");
    running_[0]->report_wait(formatted(
        "deadlock: it waits for memory, as do all blocks that a GPU has room for, so the last {} "
        "can never start",
        counted(unstarted_.count(), "block")));
  }

  const LaunchState& launch_;
  Schedule schedule_;
  bool shuffles_;
  std::mt19937_64 random_;
  UnstartedBlocks unstarted_;
  std::uint64_t usual_count_;  ///< of the blocks under way, while none waits for another
  Pauses pauses_;
  std::vector<std::unique_ptr<BlockRunner>> runners_;
  std::vector<BlockRunner*> running_;
  std::vector<BlockRunner*> stalled_;
  std::vector<BlockRunner*> spare_;
  std::uint64_t rounds_ = 0;  ///< since a block last started or ended
  std::uint64_t saved_digest_ = 0;
};

}  // namespace

std::uint64_t max_resident_blocks(Extent block) {
  constexpr std::uint64_t multiprocessors = 192;
  constexpr std::uint64_t warps_on_each = 64;
  constexpr std::uint64_t blocks_on_each = 32;
  return multiprocessors *
         std::min(blocks_on_each, warps_on_each / ceil_div(block.count(), warp_size));
}

void run_warps_in_order(BlockRunner& runner, bool backwards) {
  const std::uint64_t steps =
      runner.communicates() ? steps_in_a_turn : std::numeric_limits<std::uint64_t>::max();
  const unsigned count = runner.warp_count();
  for (unsigned turn = 0; !runner.finished() && !runner.is_stalled(); turn = (turn + 1) % count) {
    // Whichever warp opens a barrier, the first in the order is the first to leave it.
    if (runner.run(backwards ? count - 1 - turn : turn, steps, backwards ? warp_size - 1 : 0))
      turn = count - 1;
    if (turn == count - 1 && runner.has_paused()) return;
  }
}

void run_on_one_core(const LaunchState& launch) { Scheduler(launch).run(); }

}  // namespace samebits::emulator
