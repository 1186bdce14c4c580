// The work of `identify`: from a tensor, or from a few printed values, to the GPUs that draw it.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "harness/diagnose/provenance.hpp"

namespace samebits {

/// Throws BadInput for an op that draws nothing, since no GPU could be told from another.
void require_sampler(const Op& op);

/// The believed call at cap 1. Its dtype and shape are the same at every cap.
std::unique_ptr<Plan> plan_at_any_cap(const Belief& belief);

/// Throws BadInput unless the believed call gives a tensor of that dtype and size.
Evidence tensor_evidence(const Belief& belief, const InputPointer& tensor);

/// `values` are as they were printed, by flat index.
void add_printed(Evidence& evidence, DType dtype,
                 const std::map<std::uint64_t, std::string>& values);

/// At the believed offset, or with `searches_offsets` at the first few that fit.
std::vector<FittingState> identify(const Belief& belief, const Evidence& evidence,
                                   bool searches_offsets);

}  // namespace samebits
