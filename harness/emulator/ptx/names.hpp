#pragma once

#include <string>

namespace samebits::emulator {

/// A kernel's or a function's name as its source has it, without the parameters.
std::string readable_name(const std::string& mangled);

}  // namespace samebits::emulator
