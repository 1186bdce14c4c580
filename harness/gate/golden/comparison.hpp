// Compares an outcome with what a golden folder stores of the right one.
#pragma once

#include <optional>

#include "harness/gate/compare/mismatch.hpp"
#include "harness/gate/golden/golden_set.hpp"

namespace samebits {

/// Each returns nothing if the two agree in dtype, shape, elements and the state afterwards.
std::optional<Mismatch> compare(const Outcome& got, const Answer& wanted);
std::optional<Mismatch> compare(const Outcome& got, const Golden& wanted);

/// Compares with the golden's file, or else with its digest in the manifest. Returns nothing if
/// there is neither, so a caller that needs the golden must first check that it is there.
std::optional<Mismatch> compare(const Outcome& got, const StoredGolden& wanted);

}  // namespace samebits
