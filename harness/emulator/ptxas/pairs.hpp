// Sums and products of pairs of f32, such as add.f32x2. Only the GPUs of capability 10 have machine
// instructions for them. For the others, ptxas splits each into two that it may fuse like any
// other.
#pragma once

#include "harness/emulator/ptxas/statements.hpp"

namespace samebits::emulator {

bool is_free_pair(const Statement& statement);

/// Appends the statements that compute a free pair half by half.
void split_pair(const Statement& pair, BodyWriter& out);

/// PTX has no neg.f32x2.
Term negated_pair(const Term& pair, BodyWriter& out);

}  // namespace samebits::emulator
