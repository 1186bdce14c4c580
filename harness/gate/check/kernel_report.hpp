// The part of the gate's report that says how thoroughly users' kernels were checked.
#pragma once

#include <set>
#include <span>
#include <string>
#include <string_view>

#include "harness/core/json/json_writer.hpp"
#include "harness/gate/check/verdict.hpp"

namespace samebits {

/// A line that warns of a pass which may be luck, since a sum often rounds alike in a few orders.
std::string float_atomics_remark(std::string_view kernel, const std::set<std::string>& places);

/// What the kernels printed, and what was never executed, never stored or not checked for races.
/// Empty if there is nothing to say.
std::string kernel_remarks(std::span<const Verdict> verdicts);

/// Adds the same to the gate's JSON.
void add_kernel_remarks(Json& object, std::span<const Verdict> verdicts);

}  // namespace samebits
