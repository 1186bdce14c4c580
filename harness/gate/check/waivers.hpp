// Known failures, each with its reason. docs/reference/ci.md has the file format.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "harness/core/files.hpp"
#include "harness/gate/cases/filter.hpp"
#include "harness/gate/check/implementation.hpp"
#include "harness/gate/check/verdict.hpp"

namespace samebits {

struct Waiver {
  Filter cases;
  std::string cases_text;
  std::string reason;
};

/// The waivers of a file that concern this backend and its device. Throws BadInput.
std::vector<Waiver> read_waivers(const Path& path, const ImplementationInfo& implementation);

/// Turns a failure into a waived one. A pass keeps its status and gains the reason, so that the
/// report can say that the waiver is no longer needed.
void apply_waiver(Verdict& verdict, const Waiver& waiver);

}  // namespace samebits
