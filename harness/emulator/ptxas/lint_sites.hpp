// Finds the statements that make a kernel's bits depend on the compiler or the device.
#pragma once

#include <vector>

#include "harness/emulator/ptx/syntax.hpp"

namespace samebits::emulator {

/// The sites in a function and in those that it calls, when it runs on that architecture.
std::vector<LintSite> find_lint_sites(const ParsedModule& module, const Function& function,
                                      unsigned architecture);

/// The sites in every kernel, and in every function that nothing calls.
std::vector<LintSite> find_lint_sites(const ParsedModule& module);

}  // namespace samebits::emulator
