// Finds the GPUs to audit. The caller never touches the driver: a process that has started CUDA
// cannot fork, cannot change which GPUs it sees, and does not recover from a kernel's fault.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "harness/compute/backends/backend.hpp"

namespace samebits {

struct AuditedGpu {
  DeviceInfo device;    ///< has a cap unless there is a problem
  std::string problem;  ///< why it cannot be audited, or empty
  bool is_emulator = false;

  /// Call this only in a child process, because it hides every other GPU from that process. Throws
  /// CannotRun.
  [[nodiscard]] std::vector<std::unique_ptr<Backend>> open_streams(std::size_t count) const;
};

/// The GPUs in CUDA_VISIBLE_DEVICES if that is set, and otherwise all. `chosen` narrows them to
/// some UUIDs, or beginnings of UUIDs, and throws BadInput if one fits none or several. A machine
/// without a GPU gives one entry, whose problem says so.
std::vector<AuditedGpu> visible_gpus(std::span<const std::string> chosen, double timeout_seconds);

/// One emulated GPU for each model. The UUIDs start with EMU, and stay the same from one audit of
/// the host to the next.
std::vector<AuditedGpu> emulated_gpus(std::span<const std::string> models,
                                      std::span<const std::string> chosen, std::string_view host);

}  // namespace samebits
