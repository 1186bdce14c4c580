// Formats text with fmt, without compiling that library in every file.
#pragma once

#include <fmt/core.h>

#include <string>

namespace samebits {

std::string format_arguments(fmt::string_view pattern, fmt::format_args arguments);

/// fmt::format, compiled once instead of in every file that calls it.
template <class... Arguments>
std::string formatted(fmt::format_string<const Arguments&...> pattern,
                      const Arguments&... arguments) {
  return format_arguments(pattern, fmt::make_format_args(arguments...));
}

}  // namespace samebits
