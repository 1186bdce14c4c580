// Lists GPUs with NVIDIA's management library. CUDA itself shows a process only one MIG instance,
// and leaves out a GPU that has fallen off the bus.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace samebits {

struct ListedGpu {
  std::string uuid;     ///< empty if it could not be read
  std::string problem;  ///< why it cannot be used, or empty
};

/// Every GPU that this process may open, with MIG instances in place of their card. Nothing if the
/// library is absent or does not start. SAMEBITS_NVML overrides its path.
std::optional<std::vector<ListedGpu>> list_gpus_with_nvml();

}  // namespace samebits
