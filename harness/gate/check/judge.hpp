// The one judge: it runs a case on an implementation, and compares the outcome with what the case
// expects.
#pragma once

#include <functional>

#include "harness/gate/check/implementation.hpp"
#include "harness/gate/check/verdict.hpp"
#include "harness/gate/golden/golden_set.hpp"

namespace samebits {

/// Sees the output of a case before it is judged. Several threads may call it at once.
using OnOutcome = std::function<void(const Case&, const Outcome&)>;

/// The failure for a golden that is missing or damaged.
std::optional<Failure> unusable(const StoredGolden& golden);

/// The verdict refers to the case. Throws CannotRun if the implementation itself breaks down, and
/// BadInput if a user's kernel does not compile.
Verdict judge(const Case& test, Implementation& implementation, const GoldenSet& goldens,
              const OnOutcome& on_outcome = {});

}  // namespace samebits
