// Files that the build puts inside the executable: kernels, suites, recordings, the manifest and
// the reports' style sheet.
#pragma once

#include <string_view>
#include <vector>

#include "harness/core/embedded_table.hpp"
#include "harness/core/error.hpp"

namespace samebits {

inline constexpr std::string_view built_without_cuda =
    "this samebits was built without the CUDA toolkit, so it has no kernels for a GPU or for the "
    "emulator. Build it again with nvcc 13.0 on PATH, or use --backend simd";

inline std::vector<EmbeddedFile> embedded_under(std::string_view prefix) {
  std::vector<EmbeddedFile> files;
  for (const EmbeddedFile& file : embedded_files()) {
    if (file.path.starts_with(prefix)) files.push_back(file);
  }
  return files;
}

/// Throws CannotRun for a kernel, if the build has none.
inline std::string_view embedded_file(std::string_view path) {
  const std::vector<EmbeddedFile> files = embedded_under(path);
  if (files.empty() && path.starts_with("kernels/") && embedded_under("kernels/").empty())
    throw CannotRun("{}", built_without_cuda);
  return files.at(0).contents;
}

}  // namespace samebits
