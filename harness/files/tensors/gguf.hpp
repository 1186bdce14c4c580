// GGUF, the format of llama.cpp, in versions 2 and 3.
#pragma once

#include <string_view>

#include "harness/files/tensors/contents.hpp"

namespace samebits {

inline constexpr std::string_view gguf_magic = "GGUF";

/// Accounts for all of `file`. Quantised tensors are read as bytes, with a block in each row.
/// Throws BadInput.
void read_gguf(const Region& file, Contents& contents);

}  // namespace samebits
