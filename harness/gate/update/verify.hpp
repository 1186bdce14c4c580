// Checks that a golden folder is in order, without computing any answer.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "harness/gate/update/review.hpp"

namespace samebits {

struct Verification {
  std::size_t goldens = 0;
  std::size_t files = 0;
  std::vector<std::string> problems;
  std::vector<std::string> leftovers;  ///< harmless
};

/// Holds the files to the manifest and the manifest to the suites, each in both directions.
Verification verify_goldens(const GoldenCases& golden_cases, const Path& folder,
                            std::span<const std::string> filters);

/// The names of files that a killed update left behind.
std::vector<std::string> leftovers_in(const Path& folder, const Manifest& manifest);

}  // namespace samebits
