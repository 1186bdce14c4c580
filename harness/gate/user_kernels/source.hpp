// A user's .cu or .ptx file.
#pragma once

#include <exception>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "harness/core/files.hpp"
#include "harness/emulator/emulator.hpp"

namespace samebits {

/// The file is read, or compiled with nvcc, on first use. Threads may share one.
class KernelSource {
 public:
  /// `flags` go to nvcc, which runs in `folder`. Throws BadInput if there is no such file.
  KernelSource(Path file, std::vector<std::string> flags, Path folder = ".");

  [[nodiscard]] const Path& file() const { return file_; }
  [[nodiscard]] bool is_ptx() const;

  /// Throws BadInput if the file does not compile, and CannotRun without nvcc.
  [[nodiscard]] const emulator::Ptx& ptx() const;

  /// Finds a kernel by its name in the PTX, or in C++ without the parameters, as in "sum<float>".
  /// Throws BadInput if there is none, and NotModelled if its parameters cannot be read.
  [[nodiscard]] emulator::KernelInfo kernel(const std::string& name) const;

 private:
  Path file_;
  std::vector<std::string> flags_;
  Path folder_;
  mutable std::mutex mutex_;
  mutable std::shared_ptr<const emulator::Ptx> ptx_;
  mutable std::exception_ptr failure_;
};

}  // namespace samebits
