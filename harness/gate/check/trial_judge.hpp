// Judges a user's own kernel.
#pragma once

#include "harness/compute/backends/backend.hpp"
#include "harness/gate/check/verdict.hpp"
#include "harness/gate/golden/golden_set.hpp"

namespace samebits {

/// Holds it to itself in every order, at every cap and alone in a batch, and then to its op or its
/// golden. Throws BadInput if it does not compile.
Verdict judge_trial(const Case& test, const Backend& backend, const GoldenSet& goldens);

/// What the emulator gives, for a golden. Throws BadInput unless that is the kernel's only answer.
Outcome record_trial(const Case& test);

}  // namespace samebits
