#include "harness/emulator/exec/block_runner.hpp"

#include <algorithm>
#include <array>

#include "harness/core/error.hpp"
#include "harness/core/text.hpp"
#include "harness/emulator/ptx/names.hpp"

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

/// The dynamic part comes last.
std::vector<Bytes> shared_memory(const Program& kernel, const Launch& launch) {
  std::vector<Bytes> variables = memory_for(kernel.entry.shared);
  variables.emplace_back(launch.shared_bytes);
  return variables;
}

}  // namespace

std::vector<Bytes> memory_for(const std::vector<Variable>& declared) {
  std::vector<Bytes> variables;
  variables.reserve(declared.size());
  for (const Variable& variable : declared)
    variables.emplace_back(variable.contents).resize(variable.size);
  return variables;
}

BlockRunner::BlockRunner(const Program& kernel, const Launch& launch, const AddressSpace& global,
                         const AddressSpace& parameters, bool interleaves)
    : kernel_(kernel),
      launch_(launch),
      poison_(poison_of(launch.schedule.value_or(Schedule::forwards))),
      thread_places_(ceil_div(launch.block.count(), warp_size)),
      shared_bytes_(shared_memory(kernel, launch)),
      shared_(Space::shared, {shared_bytes_.begin(), shared_bytes_.end()}) {
  const std::size_t count = thread_places_.size();
  // When each warp ends before the next starts, they can share their registers and local memory.
  const std::size_t resident = kernel.has_barrier || interleaves ? count : 1;
  registers_.assign(resident, kernel.initial_registers);
  local_bytes_.assign(resident * warp_size, memory_for(kernel.entry.locals));
  for (std::vector<Bytes>& variables : local_bytes_)
    locals_.push_back(AddressSpace(Space::local, {variables.begin(), variables.end()}));

  for (std::size_t index = 0; index < count; ++index) {
    for (unsigned lane = 0; lane < warp_size; ++lane) {
      const Place place = place_in(launch.block, (index * warp_size) + lane);
      for (unsigned axis = 0; axis < 3; ++axis) thread_places_[index][axis][lane] = place[axis];
    }
    Registers& registers = registers_[index % resident];
    const Warp warp{
        .narrow = registers.narrow.data(),
        .wide = registers.wide.data(),
        .spaces = {&global, &shared_, &parameters, &locals_[index % resident * warp_size]},
        .votes = &votes_,
        .garbage = 0x01010101 * static_cast<std::uint32_t>(poison_),
        .tolerates_unspecified_results = launch.tolerates_unspecified_results};
    warps_.emplace_back(kernel, warp, launch.step_limit);
  }
}

void BlockRunner::start(std::uint64_t block) {
  block_ = block;
  for (Bytes& variable : shared_bytes_) std::ranges::fill(variable, poison_);
  for (unsigned index = 0; index < warp_count(); ++index) {
    const std::uint64_t lanes = std::min<std::uint64_t>(
        warp_size, launch_.block.count() - (std::uint64_t{index} * warp_size));
    warps_[index].reset(all_lanes >> (warp_size - lanes));
  }
  ready_ = warp_count();
}

void BlockRunner::prepare(unsigned warp) {
  const std::size_t first_thread = warp % registers_.size() * warp_size;
  for (unsigned lane = 0; lane < warp_size && !kernel_.entry.locals.empty(); ++lane) {
    for (Bytes& variable : local_bytes_[first_thread + lane]) std::ranges::fill(variable, poison_);
  }
  const Warp& state = warps_[warp].warp();
  for (const Slot slot : launch_.schedule ? kernel_.variables : std::span<const Slot>()) {
    if (slot.wide) {
      state.wide[slot.index].fill(state.garbage * std::uint64_t{0x100000001});
    } else {
      state.narrow[slot.index].fill(state.garbage);
    }
  }
  const auto along = [](Extent extent, unsigned axis) {
    return Place{extent.x, extent.y, extent.z}[axis];
  };
  for (const auto& [which, axis, index] : kernel_.specials) {
    Lanes<std::uint32_t>& lanes = state.narrow[index];
    if (which == Special::tid) lanes = thread_places_[warp][axis];
    if (which == Special::ntid) lanes.fill(along(launch_.block, axis));
    if (which == Special::ctaid) lanes.fill(place_in(launch_.grid, block_)[axis]);
    if (which == Special::nctaid) lanes.fill(along(launch_.grid, axis));
    if (which == Special::dynamic_smem_size) lanes.fill(launch_.shared_bytes);
  }
}

bool BlockRunner::run(unsigned warp, std::uint64_t steps, unsigned lane_order) {
  WarpRunner& runner = warps_[warp];
  if (runner.state() != WarpRunner::State::ready) return false;
  if (!runner.has_started()) prepare(warp);
  runner.warp().lane_order = lane_order;
  try {
    runner.run(steps);
  } catch (const LaneFault& fault) {
    const Statement& statement = runner.statement();
    throw KernelFault("{}: block {}, thread {}, {} ({}): {}",
                      printable(readable_name(kernel_.entry.name)),
                      place_text(launch_.grid, block_),
                      place_text(launch_.block, (warp * warp_size) + fault.lane), statement.place(),
                      printable(statement.opcode), fault.problem);
  }
  if (runner.state() == WarpRunner::State::ready || --ready_ > 0) return false;
  open_barrier();
  return true;
}

void BlockRunner::open_barrier() {
  votes_ = {.latest = votes_.arriving};
  for (WarpRunner& runner : warps_) {
    runner.leave_barrier();
    if (runner.state() == WarpRunner::State::ready) ++ready_;
  }
}

}  // namespace samebits::emulator
