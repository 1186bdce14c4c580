// Holds an implementation to what a real GPU gave.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "harness/gate/cases/case.hpp"
#include "harness/gate/compare/outcome.hpp"

namespace samebits {

/// Sources print decimals, not bits. An element matches if it rounds to the printed digits, or if
/// the text reads back as the same number in the dtype.
bool matches_printed(std::uint64_t bits, DType dtype, std::string_view printed);

using RunCase = std::function<Outcome(const Case&)>;

/// Says how the outcomes of `run` contradict the recording, or nothing if they reproduce it. Only
/// the recorded windows are computed. Recorded sums need the whole tensor, so they can be left out.
std::optional<std::string> contradiction(const Case& test, const Recording& recording,
                                         const RunCase& run, bool with_sums = true);

/// contradiction() for the outcomes of the scalar reference.
std::optional<std::string> contradiction_by_reference(const Case& test, const Recording& recording);

/// How many of the call's elements the recorded values and the digest cover.
std::uint64_t recorded_elements(const Case& test, const Recording& recording);

}  // namespace samebits
