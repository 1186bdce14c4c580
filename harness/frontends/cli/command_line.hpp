#pragma once

#include <functional>
#include <span>

#include "harness/frontends/cli/commands.hpp"

namespace samebits::cli {

struct Invocation {
  std::function<Result()> run;
  bool json = false;
  Word threads;
};

/// Throws BadInput. Asking for help or the version is an invocation like any other.
Invocation parse_command_line(std::span<const char* const> arguments);

}  // namespace samebits::cli
