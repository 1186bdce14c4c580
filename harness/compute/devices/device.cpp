#include "harness/compute/devices/device.hpp"

namespace samebits {

void Device::launch(const KernelName& kernel, std::uint64_t blocks, const Bytes& argument) {
  std::unique_lock lock(built_in_mutex_);
  if (!built_in_.contains(kernel.module))
    built_in_.emplace(kernel.module, load({.built_in = kernel.module}));
  const ModuleId module = built_in_.at(kernel.module);
  lock.unlock();
  launch(module, kernel.entry,
         {.grid = {static_cast<std::uint32_t>(blocks)}, .block = {kernels::block_threads}},
         std::span(&argument, 1));
}

}  // namespace samebits
