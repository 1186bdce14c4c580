// Cases as files, for a board or a simulator, and the results that come back.
// docs/reference/ports.md has the format.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "harness/core/files.hpp"
#include "harness/gate/ports/port.hpp"

namespace samebits {

inline constexpr int export_format_version = 1;

struct Export {
  Path folder;
  std::size_t cases = 0;
  std::size_t left_out = 0;  ///< those that no port can be asked
  std::size_t inputs = 0;
};

/// Results that are already in the folder stay there, but answer no case of the new export. The
/// list of cases is written last. Throws CannotRun if it would be empty.
Export export_cases(std::span<const Case> cases, const Path& folder);

/// The cases of an export. They are held to the reference, and need neither suites nor goldens.
std::vector<Case> exported_cases(const Path& folder);

/// Answers from the files that came back.
std::unique_ptr<Port> open_results(const Path& folder);

}  // namespace samebits
