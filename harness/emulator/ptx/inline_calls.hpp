// Makes a kernel independent of the functions and the shared variables of its module.
#pragma once

#include "harness/emulator/ptx/syntax.hpp"

namespace samebits::emulator {

/// The kernel with each call replaced by the function's body, and with the module's shared
/// variables that it uses added to its own. A call that is recursive or indirect, or whose function
/// is undefined or refused, stays and has a `refusal`. Throws NotModelled beyond the limits.
Function inline_calls(const ParsedModule& module, const Function& kernel);

}  // namespace samebits::emulator
