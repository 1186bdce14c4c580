// From a call to its plan: the checks that every op shares.
#pragma once

#include <memory>
#include <string>

#include "harness/compute/ops/op.hpp"

namespace samebits {

/// Throws BadInput unless a grid can have that many blocks.
void check_cap(std::int64_t cap);

/// Throws BadInput if the rules do not allow the state.
void check_state(State state, const Rules& rules);

/// Throws BadInput, naming the cause, if the call has no right answer.
std::unique_ptr<Plan> plan_call(const Call& call, const Setting& setting);

/// Whether plan_call() would succeed.
bool accepts(const Call& call, const Setting& setting);

/// The call's input, or ones of the call's dtype and shape if it has none.
InputPointer input_or_ones(const Call& call);

/// A call's output, as the reference computes it, for another call to read.
InputPointer output_as_input(std::string name, std::shared_ptr<const Plan> plan, State start);

}  // namespace samebits
