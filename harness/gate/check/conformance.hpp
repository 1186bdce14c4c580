// How much of each op and dtype conforms, and how strictly.
#pragma once

#include <cstddef>
#include <span>
#include <string>

#include "harness/core/json/json_writer.hpp"
#include "harness/gate/check/verdict.hpp"

namespace samebits {

/// How many cases passed only with a leniency.
std::size_t count_lenient_passes(std::span<const Verdict> verdicts);

/// A row for each op and dtype of which a case ran, and then the meaning of each leniency in use.
std::string conformance_table(std::span<const Verdict> verdicts);

/// Adds the keys exact, within_rule, rules and conformance. In these keys a rule is a leniency.
void add_conformance(Json& object, std::span<const Verdict> verdicts);

}  // namespace samebits
