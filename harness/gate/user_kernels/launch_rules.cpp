#include "harness/gate/user_kernels/launch_rules.hpp"

#include <algorithm>

#include "harness/core/error.hpp"
#include "harness/core/text.hpp"

namespace samebits {
namespace {

bool may_read_a_flag(const emulator::StatementInfo& statement) {
  const std::string& opcode = statement.opcode;
  const auto has = [&](const char* modifier) { return opcode.find(modifier) != std::string::npos; };
  return opcode.starts_with("atom.") ||
         (opcode.starts_with("ld.") && (has(".volatile") || has(".relaxed") || has(".acquire")));
}

}  // namespace

bool is_searched_for_races(const CompiledKernel& kernel, Schedule schedule) {
  if (schedule != Schedule{2}) return schedule <= Schedule::backwards;
  try {
    return std::ranges::any_of(kernel.source->ptx().statements(kernel.info.entry), may_read_a_flag);
  } catch (const emulator::NotModelled&) {
    return false;  // only a GPU can run it
  }
}

void require_room_for_grid(const CompiledKernel& kernel, const LaunchConfig& config,
                           std::uint64_t multiprocessors, std::uint64_t cap) {
  constexpr std::uint64_t most_blocks_on_each = 32;
  if (!config.is_cooperative || config.block.count() == 0) return;
  const std::uint64_t warps_on_each = cap / multiprocessors * (256 / 32);
  const std::uint64_t room =
      multiprocessors *
      std::min(most_blocks_on_each, warps_on_each / ceil_div(config.block.count(), 32));
  if (config.grid.count() <= room) return;
  throw KernelFault("{}: cannot launch {} cooperatively; the GPU's {} SMs have room for at most {}",
                    printable(emulator::readable_name(kernel.info.entry)),
                    counted(config.grid.count(), "block"), multiprocessors, grouped(room));
}

}  // namespace samebits
