// Results from real GPUs, and from the frameworks' binaries on the emulator, as cases.
// docs/reference/goldens.md has the file format.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "harness/core/files.hpp"
#include "harness/gate/cases/case.hpp"

namespace samebits {

std::vector<Case> built_in_recordings();

/// The recordings in the `recordings` subfolder of a golden folder, or nothing if it has no such
/// subfolder.
std::optional<std::vector<Case>> recordings_in(const Path& golden_folder);

/// The same two for the results of the grade "from binary", whose subfolder is `binaries`.
std::vector<Case> built_in_binary_results();
std::optional<std::vector<Case>> binary_results_in(const Path& golden_folder);

/// The best grade of those that back the op under these rules, or under others in which it behaves
/// alike: "recorded" or "from binary". Without any, "from source".
std::string_view evidence_for(const Op& op, const Rules& rules, std::span<const Case> recordings);

}  // namespace samebits
