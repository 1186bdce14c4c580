// A program's finding, for people and for programs.
#pragma once

#include <string>

#include "harness/programs/verdict/finding.hpp"

namespace samebits {

/// One line, such as "grid in sum (sum.cu:12): likely because its grid followed the GPU".
std::string finding_headline(const ProgramFinding& finding);

/// The lines under the headline, which set the two runs side by side.
std::string finding_details(const ProgramFinding& finding);

Json finding_json(const ProgramFinding& finding);

}  // namespace samebits
