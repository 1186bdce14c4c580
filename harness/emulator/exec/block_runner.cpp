#include "harness/emulator/exec/block_runner.hpp"

#include <algorithm>
#include <array>

#include "harness/core/error.hpp"
#include "harness/core/launch_report.hpp"
#include "harness/core/text.hpp"

namespace samebits::emulator {
namespace {

using Place = std::array<std::uint32_t, 3>;

Place place_in(Extent extent, std::uint64_t index) {
  return {static_cast<std::uint32_t>(index % extent.x),
          static_cast<std::uint32_t>(index / extent.x % extent.y),
          static_cast<std::uint32_t>(index / extent.x / extent.y)};
}

std::string place_text(Extent extent, std::uint64_t index) {
  if (extent.count() == extent.x) return std::to_string(index);
  const auto [x, y, z] = place_in(extent, index);
  return formatted("({}, {}, {})", x, y, z);
}

std::vector<Bytes> memory_for(const std::vector<Variable>& declared) {
  std::vector<Bytes> variables;
  variables.reserve(declared.size());
  for (const Variable& variable : declared) variables.emplace_back(variable.size);
  return variables;
}

/// The dynamic part comes last.
std::vector<Bytes> shared_memory(const LaunchState& launch) {
  std::vector<Bytes> variables = memory_for(launch.program.kernel.shared);
  variables.emplace_back(launch.config.shared_bytes);
  return variables;
}

}  // namespace

BlockRunner::BlockRunner(const LaunchState& launch, bool interleaves)
    : program_(launch.program),
      config_(launch.config),
      poison_(poison_of(config_.schedule.value_or(Schedule::forwards))),
      thread_places_(ceil_div(config_.block.count(), warp_size)),
      shared_bytes_(shared_memory(launch)),
      shared_(Space::shared, {shared_bytes_.begin(), shared_bytes_.end()}) {
  const std::size_t count = thread_places_.size();
  // When each warp ends before the next starts, they can share their registers and local memory.
  const std::size_t resident = program_.has_barrier || interleaves ? count : 1;
  registers_.assign(resident, launch.initial_registers);
  local_bytes_.assign(resident * warp_size, memory_for(program_.kernel.locals));
  for (std::vector<Bytes>& variables : local_bytes_)
    locals_.push_back(AddressSpace(Space::local, {variables.begin(), variables.end()}));

  for (std::size_t index = 0; index < count; ++index) {
    for (unsigned lane = 0; lane < warp_size; ++lane) {
      const Place place = place_in(config_.block, (index * warp_size) + lane);
      for (unsigned axis = 0; axis < 3; ++axis) thread_places_[index][axis][lane] = place[axis];
    }
    const Warp warp{.registers = registers_[index % resident].data(),
                    .spaces = {&launch.global, &shared_, &launch.parameters,
                               &locals_[index % resident * warp_size]},
                    .barriers = &barriers_,
                    .index = static_cast<unsigned>(index),
                    .garbage = 0x01010101 * static_cast<std::uint32_t>(poison_),
                    .tolerates_unspecified_results = config_.tolerates_unspecified_results,
                    .printed = config_.report != nullptr ? &config_.report->printed : nullptr};
    warps_.emplace_back(program_, warp, config_.step_limit);
  }
}

void BlockRunner::start(std::uint64_t block) {
  block_ = block;
  for (Bytes& variable : shared_bytes_) std::ranges::fill(variable, poison_);
  for (unsigned index = 0; index < warp_count(); ++index) {
    const std::uint64_t lanes = std::min<std::uint64_t>(
        warp_size, config_.block.count() - (std::uint64_t{index} * warp_size));
    warps_[index].reset(all_lanes >> (warp_size - lanes));
  }
  ready_ = unfinished_ = warp_count();
  barriers_.reset(warp_count());
}

void BlockRunner::prepare(unsigned warp) {
  const std::size_t first_thread = warp % registers_.size() * warp_size;
  for (unsigned lane = 0; lane < warp_size && !program_.kernel.locals.empty(); ++lane) {
    for (Bytes& variable : local_bytes_[first_thread + lane]) std::ranges::fill(variable, poison_);
  }
  const Warp& state = warps_[warp].warp();
  for (const Slot slot : config_.schedule ? program_.declared : std::span<const Slot>()) {
    if (slot.wide) {
      state.wide(slot.where).fill(state.garbage * std::uint64_t{0x100000001});
    } else {
      state.narrow(slot.where).fill(state.garbage);
    }
  }
  const auto along = [](Extent extent, unsigned axis) {
    return Place{extent.x, extent.y, extent.z}[axis];
  };
  for (const auto& [which, axis, where] : program_.specials) {
    Lanes<std::uint32_t>& lanes = state.narrow(where);
    if (which == Special::tid) lanes = thread_places_[warp][axis];
    if (which == Special::ntid) lanes.fill(along(config_.block, axis));
    if (which == Special::ctaid) lanes.fill(place_in(config_.grid, block_)[axis]);
    if (which == Special::nctaid) lanes.fill(along(config_.grid, axis));
    if (which == Special::dynamic_smem_size) lanes.fill(config_.shared_bytes);
  }
}

bool BlockRunner::run(unsigned warp, std::uint64_t steps, unsigned lane_order) {
  WarpRunner& runner = warps_[warp];
  if (runner.state() != WarpRunner::State::ready) return false;
  if (!runner.has_started()) prepare(warp);
  runner.warp().lane_order = lane_order;
  const std::uint64_t openings = barriers_.openings();
  try {
    runner.run(steps);
  } catch (const LaneFault& fault) {
    report(warp, fault);
  }
  if (runner.state() != WarpRunner::State::ready) --ready_;
  if (runner.state() == WarpRunner::State::finished) {
    --unfinished_;
    barriers_.note_exit();
  }
  const bool has_opened = barriers_.openings() != openings;
  if (unfinished_ > 0 && (has_opened || ready_ == 0)) resume_released_warps();
  return has_opened;
}

void BlockRunner::resume_released_warps() {
  ready_ = 0;
  for (WarpRunner& runner : warps_) {
    runner.resume_if_released();
    if (runner.state() == WarpRunner::State::ready) ++ready_;
  }
  for (unsigned warp = 0; ready_ == 0 && warp < warp_count(); ++warp) {
    if (warps_[warp].state() != WarpRunner::State::waiting) continue;
    report(warp, {first_lane(warps_[warp].live_lanes()),
                  "deadlock: it waits for threads of its block that will never arrive"});
  }
}

void BlockRunner::report(unsigned warp, const LaneFault& fault) const {
  const Statement& statement = warps_[warp].statement();
  throw KernelFault(
      "{}: block {}, thread {}, {} ({}): {}", printable(readable_name(program_.kernel.name)),
      place_text(config_.grid, block_), place_text(config_.block, (warp * warp_size) + fault.lane),
      statement.place(), printable(statement.opcode->text), fault.problem);
}

}  // namespace samebits::emulator
