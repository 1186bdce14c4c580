#pragma once

#include <string>
#include <string_view>

namespace samebits {

/// A text file's contents as UTF-8 without a byte-order mark. PowerShell writes UTF-16, so that is
/// converted when it has its mark.
std::string decode_text(std::string_view bytes);

}  // namespace samebits
