// How much of each op and dtype conforms, and how strictly.
#pragma once

#include <cstddef>
#include <span>
#include <string>

#include "harness/core/json/json_writer.hpp"
#include "harness/gate/check/verdict.hpp"

namespace samebits {

/// The cases that passed, but not exactly.
std::size_t count_within_a_rule(std::span<const Verdict> verdicts);

/// A row for each op and dtype of which a case ran, and then the meaning of each rule in use.
std::string conformance_table(std::span<const Verdict> verdicts);

/// Adds the keys exact, within_rule, rules and conformance.
void add_conformance(Json& object, std::span<const Verdict> verdicts);

}  // namespace samebits
