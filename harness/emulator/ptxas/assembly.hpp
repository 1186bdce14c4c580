// A kernel as ptxas 13.0 assembles it, written as PTX again: with its multiply-adds fused, and with
// its approximate functions of constants worked out.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string_view>

#include "harness/emulator/ptx/syntax.hpp"
#include "harness/emulator/ptxas/options.hpp"

namespace samebits::emulator {

/// What becomes of a sum or of an approximate instruction.
struct Treatment {
  enum class Kind : std::uint8_t {
    as_written,
    fused,
    folded,      ///< its argument or its divisor is constant
    simplified,  ///< it takes the reciprocal of a reciprocal or of a power of two
  };

  Kind kind = Kind::as_written;
  unsigned product_line = 0;  ///< in the PTX, if it is fused
  std::string_view doubt;     ///< why ptxas may do otherwise; empty if the treatment is sure
};

struct Assembly {
  Function body;

  /// By statement of the body that was given. One without an entry surely runs as it is written.
  std::map<std::size_t, Treatment> treatments;
};

/// The body's calls must have been inlined, or else they count as opaque.
Assembly assemble(Function body, PtxasOptions options);

}  // namespace samebits::emulator
