// The list of commands. Each is one file of this folder, with its options, its flags and its
// action.
#pragma once

#include <array>

#include "harness/frontends/cli/command.hpp"

// In the order of --help. A macro lets one list both declare the functions and fill the array.
// clang-format off
#define SAMEBITS_COMMANDS \
  declare_check, \
  declare_run, \
  declare_cases, \
  declare_list, \
  declare_gen, \
  declare_replay, \
  declare_golden, \
  declare_state, \
  declare_diff, \
  declare_identify, \
  declare_audit, \
  declare_fleet, \
  declare_lint, \
  declare_sfu, \
  declare_isa, \
  declare_completion
// clang-format on

namespace samebits::cli {

/// Adds one command to the program.
using DeclareCommand = void(Command& app);

DeclareCommand SAMEBITS_COMMANDS;

inline constexpr std::array all_commands{SAMEBITS_COMMANDS};

}  // namespace samebits::cli
