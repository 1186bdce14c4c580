// What `samebits --version` prints.
#pragma once

#include <string>

namespace samebits::cli {

std::string version_text();

}  // namespace samebits::cli
