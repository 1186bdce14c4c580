// A private temporary folder, which is removed with all that it holds.
#pragma once

#include "harness/core/files.hpp"

namespace samebits {

class ScratchFolder {
 public:
  /// Throws CannotRun.
  ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder();

  [[nodiscard]] const Path& path() const { return path_; }
  [[nodiscard]] Path operator/(const Path& name) const { return path_ / name; }

 private:
  Path path_;
};

}  // namespace samebits
