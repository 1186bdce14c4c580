// The results that ptxas computes itself, for a statement whose sources are constant.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "harness/emulator/ptx/syntax.hpp"

namespace samebits::emulator {

/// The bits of a literal among the statement's sources, or nothing for any other term.
std::optional<std::uint64_t> literal_bits(const Statement& statement, const Term& term);

/// The result at that position, or nothing if ptxas is not known to fold the statement.
std::optional<std::uint64_t> folded(const Statement& statement, std::size_t position,
                                    const std::vector<std::uint64_t>& sources);

}  // namespace samebits::emulator
