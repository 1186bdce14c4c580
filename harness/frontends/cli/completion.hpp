// Shell completion. The scripts ask the command itself, so they never fall behind it.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "harness/frontends/cli/command.hpp"

namespace samebits::cli {

struct CommandNames {
  std::string name;
  Words options;
  std::vector<CommandNames> subcommands;
};

/// Throws BadInput unless the shell is bash or zsh.
std::string completion_script(std::string_view shell);

/// What the last of the words may become. None means that the shell should offer files.
Words completions(const CommandNames& program, const Words& words);

}  // namespace samebits::cli
