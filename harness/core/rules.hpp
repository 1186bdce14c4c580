// From the name of a framework or a release, as people type it, to its rules.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "reference/releases.hpp"

namespace samebits {

using reference::all_rules;
using reference::default_torch;
using reference::Framework;
using reference::latest_torch;
using reference::Rules;

/// Takes PyTorch's own version strings too. `torch` is `default_torch`. `torch-latest` is the
/// latest release that is modelled, and so is any later one. Returns null for an unknown name.
const Rules* find_rules(std::string_view name);
const Rules& parse_rules(std::string_view name);

/// What the user should know: the release is later than any modelled, or the build is not for CUDA.
std::vector<std::string> warnings_about_rules(std::string_view name);

}  // namespace samebits
