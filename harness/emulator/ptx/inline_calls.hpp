// Makes a kernel independent of the functions and the shared variables of its module.
#pragma once

#include "harness/emulator/ptx/syntax.hpp"

namespace samebits::emulator {

/// The kernel with each call replaced by the function's body, and with the module's shared
/// variables that it uses added to its own. Throws NotModelled for recursion, and for a function
/// that the module does not define or that is refused.
Function inline_calls(const ParsedModule& module, const Function& kernel);

}  // namespace samebits::emulator
