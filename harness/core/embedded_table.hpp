// The table of embedded files. It has a header of its own because every mutant compiles the table
// again, and embedded.hpp takes several times as long.
#pragma once

#include <span>
#include <string_view>

namespace samebits {

struct EmbeddedFile {
  std::string_view path;  ///< as in the repository, or "kernels/uniform.ptx"
  std::string_view contents;
};

/// Defined by the source file that cmake/Embed.cmake generates.
std::span<const EmbeddedFile> embedded_files();

}  // namespace samebits
