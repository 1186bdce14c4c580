// The default rules never move, so someone who names none may be running a PyTorch that gives other
// bits. This finds out whether a newer release does, for one call.
#pragma once

#include <optional>
#include <string>

#include "harness/compute/ops/op.hpp"

namespace samebits {

/// A warning that names the first release after `default_torch` that refuses the call, or gives
/// other elements in the window, which is by default the whole output. Nothing if all agree, or if
/// the call has no answer under the default.
std::optional<std::string> newer_release_warning(const Call& call, std::int64_t cap, State start,
                                                 std::optional<Window> window = std::nullopt);

}  // namespace samebits
