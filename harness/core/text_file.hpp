// Turns the bytes of a text file into text.
#pragma once

#include <string>
#include <string_view>

namespace samebits {

/// The contents as UTF-8 without a byte-order mark. UTF-16, which PowerShell writes, and UTF-32 are
/// converted. Any other bytes are kept as they are, so a stray one in a comment or a log is
/// harmless.
std::string decode_text(std::string_view bytes);

}  // namespace samebits
