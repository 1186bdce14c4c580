#pragma once

#include "harness/emulator/ptx/ptx.hpp"

namespace samebits::emulator {

/// A kernel that needs nothing else from its module, and in which every statement stands alone:
/// calls are inlined, the carry flag has a register, and the variables that it uses are its own.
/// Throws NotModelled for recursion, and for a function that the module does not define.
Entry standalone(const Ptx& module, const Entry& kernel);

}  // namespace samebits::emulator
