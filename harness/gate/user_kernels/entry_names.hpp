// Matches a kernel's name, as its source spells it, with the mangled names in PTX.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace samebits {

/// The entries that `name` can mean. It is a name in the PTX, or a C++ name without parameters, as
/// in "sum<float, true>". Outer namespaces may be left out, also within template arguments.
std::vector<std::string> entries_named(std::string_view name, std::span<const std::string> entries);

/// As emulator::readable_name(), without the namespaces that nvcc makes up for static functions.
std::string source_spelling(const std::string& entry);

}  // namespace samebits
