// The flags that choose cases, which several commands share.
#pragma once

#include "harness/frontends/cli/command.hpp"
#include "harness/gate/check/selection.hpp"

namespace samebits::cli {

inline constexpr const char* filter_help =
    "Terms such as uniform/f16/cap=10*; any filter may select a case";
inline constexpr const char* suite_help =
    "Use this suite instead of the built-in ones; may be repeated";
inline constexpr const char* golden_help = "The golden folder (default: the checkout's)";

struct SelectionOptions {
  Words filters;
  Words suites;
  Word golden;
  std::string tier = "quick";
  Words caps;
  std::string shard = "1/1";
};

void declare_selection(Command& command, SelectionOptions& options);
Selection parse_selection(const SelectionOptions& options);

}  // namespace samebits::cli
