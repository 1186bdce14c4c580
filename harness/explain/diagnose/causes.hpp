// Names the pattern that the differences between two tensors form. A pattern is not a proof, so
// each needs enough elements to rule out chance. docs/reference/diff.md lists them.
#pragma once

#include <cstdint>
#include <string_view>

#include "harness/explain/diagnose/differences.hpp"

namespace samebits {

/// One of equal, signed-zero, nan-payload, rounding, counter, bit-flip, unwritten, precision and
/// unknown. `key` is the tensor's name, which may say that it is a counter.
std::string_view apparent_cause(const Differences& found, DType dtype, std::uint64_t elements,
                                std::string_view key = {});

/// The precision of a floating dtype, with the leading bit that is not stored.
int significand_bits_of(DType dtype);

/// How many leading significand bits the median differing pair of a floating dtype has in common.
int agreeing_bits(const Differences& found, DType dtype);

}  // namespace samebits
