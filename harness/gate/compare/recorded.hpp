// Holds a backend to what a real GPU gave.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "harness/compute/backends/backend.hpp"
#include "harness/gate/cases/case.hpp"

namespace samebits {

/// Sources print decimals, not bits. An element matches if it rounds to the printed digits, or if
/// the text reads back as the same number in the dtype.
bool matches_printed(std::uint64_t bits, DType dtype, std::string_view printed);

/// Says how the backend contradicts the recording, or nothing if it reproduces it. Only the
/// recorded windows are computed.
std::optional<std::string> contradiction(const Case& test, const Recording& recording,
                                         const Backend& backend);

}  // namespace samebits
