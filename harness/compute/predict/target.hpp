// Which GPU a prediction is for.
#pragma once

#include <cstdint>
#include <optional>

#include "harness/compute/backends/backend.hpp"
#include "harness/core/gpus.hpp"

namespace samebits {

/// The GPU or the cap that a user named. At most one of the two is set.
struct Target {
  const Gpu* gpu = nullptr;
  std::optional<std::int64_t> cap;
};

/// In order: the cap that was given, the rules' own, the named GPU's, the backend's device's.
/// With none of these, it is nothing if all caps from `assumed_cap` up agree, and BadInput
/// otherwise.
std::optional<std::int64_t> resolve_cap(const Target& target, const Call& call, const Rules& rules,
                                        const Backend& backend);

/// That of the named GPU, or else that of the backend's device. Empty if there is neither.
std::string_view resolve_architecture(const Target& target, const Backend& backend);

}  // namespace samebits
