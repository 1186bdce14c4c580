// The default rules never move, so someone who names none may be running a PyTorch that gives other
// bits. This finds out whether a newer release does, for one call.
#pragma once

#include <optional>
#include <string>

#include "harness/compute/ops/op.hpp"

namespace samebits {

/// Says what the first release after `default_torch` that changes the call does, such as
/// "torch-2.16 gives other bits for this call". Only the window is compared, which is by default
/// the whole output. Nothing if all releases agree, or if the call has no answer under `setting`,
/// whose rules are `default_torch`.
std::optional<std::string> newer_release_change(const Call& call, const Setting& setting,
                                                State start,
                                                std::optional<Window> window = std::nullopt);

/// The same, as a warning for someone who named no rules.
std::optional<std::string> newer_release_warning(const Call& call, const Setting& setting,
                                                 State start,
                                                 std::optional<Window> window = std::nullopt);

}  // namespace samebits
