// What stands between a new answer and the golden folder. Each refusal throws BadInput.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "harness/gate/update/review.hpp"

namespace samebits {

/// Refuses if the reference contradicts a GPU recording of the op.
void require_recordings_reproduced(std::string_view op, std::span<const Case> recordings);

/// `op` may also name a user's kernel. Refuses to replace its answers without a reason and a raised
/// revision. Returns what the manifest should say of the op's present revision, or nothing if that
/// is on record already.
std::optional<std::string> approve_revision(std::string_view op, int revision,
                                            const Manifest& manifest, const Review& review,
                                            std::string_view reason);

}  // namespace samebits
