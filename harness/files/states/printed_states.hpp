// Generator states that were printed rather than saved, as by print(torch.cuda.get_rng_state()).
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "harness/files/states/state_file.hpp"

namespace samebits {

/// Whether the bytes are text other than JSON. A short raw state may have any bytes, so 16 bytes
/// are text only if they are all ASCII, and 8 only if they are all digits and separators.
bool is_printout(std::string_view bytes);

/// Reads PyTorch's printed byte tensors, of which there may be several, or what str() gives for
/// Paddle's state. `source` is how messages name the bytes. Never empty: throws BadInput instead.
std::vector<SavedState> read_printed_states(std::string_view bytes, const std::string& source);

}  // namespace samebits
