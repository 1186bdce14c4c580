// `check --dump`: writes the output of each case to a file of its own.
#pragma once

#include <atomic>
#include <cstddef>

#include "harness/core/files.hpp"
#include "harness/gate/cases/case.hpp"
#include "harness/gate/compare/outcome.hpp"

namespace samebits {

class Dump {
 public:
  /// Throws BadInput if the folder cannot be made.
  explicit Dump(Path folder);

  /// The file is FOLDER/NAME.npy, where each slash of the case's name leads to another folder. A
  /// case that looks at a slice gives that slice. Several threads may call this at once.
  void write(const Case& test, const Outcome& outcome);

  [[nodiscard]] const Path& folder() const { return folder_; }
  [[nodiscard]] std::size_t files() const { return files_; }

 private:
  Path folder_;
  std::atomic<std::size_t> files_ = 0;
};

}  // namespace samebits
