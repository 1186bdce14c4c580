// The options of ptxas that change a kernel's bits. They travel with the PTX, in its last line.
#pragma once

#include <string_view>

namespace samebits::emulator {

struct PtxasOptions {
  bool fuses = true;                   ///< false under --fmad=false
  bool optimizes = true;               ///< false under -O0 and -g, where nothing is fused or folded
  bool has_f32_pairs = false;          ///< whether the target has machine instructions for them
  bool branches_at_warp_syncs = true;  ///< false from sm_90 on
};

/// What a last line such as "// ptxas: --fmad=false -O0" and the `.target` ask for.
PtxasOptions ptxas_options(std::string_view ptx);

}  // namespace samebits::emulator
