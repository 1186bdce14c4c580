// Turns the words of a command line into the action that they ask for.
#pragma once

#include <span>

#include "harness/frontends/cli/command.hpp"

namespace samebits::cli {

/// Throws BadInput. Asking for help or the version is an invocation like any other.
Invocation parse_command_line(std::span<const char* const> arguments);

}  // namespace samebits::cli
