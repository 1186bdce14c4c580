// The flags that describe the call behind a tensor, which `diff` and `identify` share.
#pragma once

#include "harness/explain/diagnose/matched_draw.hpp"
#include "harness/frontends/cli/command.hpp"

namespace samebits::cli {

/// The call that a user believes to have drawn a tensor.
struct AssumedCallOptions {
  Word op;
  Word dtype;
  Word rules;
  Word seed;
  std::string offset = "0";
  Word max_offset;
  Word shape;
};

/// Declares --as, --offset and --seed, and returns --seed.
Option declare_assumed_call(Command& command, AssumedCallOptions& options);

/// What --dtype names, if it was given.
std::optional<DType> named_dtype(const AssumedCallOptions& options);
AssumedCall parse_assumed_call(const AssumedCallOptions& options, const Words& assignments);

}  // namespace samebits::cli
