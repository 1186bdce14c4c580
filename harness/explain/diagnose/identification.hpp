// The work of `identify`: from a tensor, or from a few printed values, to the GPUs that draw it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "harness/explain/diagnose/provenance.hpp"

namespace samebits {

/// Values as they were printed.
struct Printout {
  std::optional<std::string> head;
  std::optional<std::string> tail;
  std::optional<std::string> values;   ///< from the start, or at the indices
  std::optional<std::string> indices;  ///< flat, with commas between them
};

/// PyTorch names the dtype unless it is f32 or i64, whichever is usual for the op.
DType dtype_shown(const Printout& printout, const Op& op);

/// Throws BadInput if the values do not fit the believed call's output.
Evidence printed_evidence(const Belief& belief, const Printout& printout);

/// FILE or FILE:KEY. The belief gets the tensor's dtype and shape, unless it names its own.
Evidence file_evidence(Belief& belief, const std::string& name);

/// At the believed offset, or with `searches_offsets` at the first few that fit.
std::vector<FittingState> identify(const Belief& belief, const Evidence& evidence,
                                   bool searches_offsets);

}  // namespace samebits
