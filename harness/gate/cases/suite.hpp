// A suite is a list of sweeps, and a sweep is the product of its axes. docs/reference/suites.md has
// the format.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "harness/core/json/json_reader.hpp"
#include "harness/gate/cases/case.hpp"

namespace samebits {

inline constexpr int suite_format_version = 1;

/// The limit for all the suites of one command together.
inline constexpr std::size_t max_cases = 100'000;

struct Suite {
  std::string name;  ///< the file's stem
  JsonNode json;
  Path file;  ///< empty for a built-in suite
};

/// Reads the suites at these paths. Without paths, returns the built-in suites.
std::vector<Suite> load_suites(std::span<const Path> paths);

/// The cases of both tiers, each once. If `caps` is not empty it replaces the caps of every sweep
/// that has answers. Throws BadInput, naming the file and the place of a mistake.
std::vector<Case> expand_suites(std::span<const Suite> suites,
                                std::span<const std::int64_t> caps = {});

/// The two steps of expand_suites(). Unlike it, they accept a suite with kernels or programs.
std::vector<JsonNode> sweeps_of(std::span<const Suite> suites);
std::vector<Case> expand_sweeps(const std::vector<JsonNode>& sweeps,
                                std::span<const std::int64_t> caps);

}  // namespace samebits
