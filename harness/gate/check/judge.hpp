#pragma once

#include "harness/compute/backends/backend.hpp"
#include "harness/gate/check/verdict.hpp"
#include "harness/gate/golden/golden_set.hpp"

namespace samebits {

/// Runs one case on the reference and on `backend`, and holds both to its golden, its recording or
/// its refusal. Throws CannotRun if the backend itself breaks down.
Verdict judge(const Case& test, const Backend& backend, const GoldenSet& goldens);

Failure mismatch_failure(OddOneOut odd_one_out, std::string_view lead, std::string_view got_from,
                         std::string_view wanted_from, Mismatch mismatch);

/// Nothing if the golden is there and sound.
std::optional<Failure> unusable_golden(const Expectation& expected);

}  // namespace samebits
