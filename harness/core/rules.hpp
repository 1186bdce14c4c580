#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "reference/releases.hpp"

namespace samebits {

using reference::all_rules;
using reference::Framework;
using reference::newest_torch;
using reference::Rules;

/// Takes PyTorch's own version strings too. `torch` resolves to the newest release that is
/// modelled, and so does any later one. Returns null for an unknown name.
const Rules* find_rules(std::string_view name);
const Rules& parse_rules(std::string_view name);

/// What the user should know: the release is later than any modelled, or the build is not for CUDA.
std::vector<std::string> warnings_about_rules(std::string_view name);

}  // namespace samebits
