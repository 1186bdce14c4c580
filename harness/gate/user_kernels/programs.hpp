// The cases of a suite's `programs`. docs/reference/run.md has the keys.
#pragma once

#include <span>
#include <vector>

#include "harness/gate/cases/suite.hpp"
#include "harness/programs/verdict/runner.hpp"

namespace samebits {

struct ProgramCase {
  ProgramRequest request;
  int revision = 1;
};

/// Appends one case for each program, or one for each of its GPUs if it may depend on the GPU. No
/// program need exist yet. Throws BadInput, naming the file and the place of a mistake.
void add_program_cases(std::span<const Suite> suites, std::vector<Case>& cases);

}  // namespace samebits
