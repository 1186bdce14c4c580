// A user's .cu or .ptx file.
#pragma once

#include <exception>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "harness/core/files.hpp"
#include "harness/core/gpus.hpp"
#include "harness/emulator/emulator.hpp"
#include "harness/gate/user_kernels/nvcc.hpp"

namespace samebits {

/// A GPU's compute capability, such as 86. Throws BadInput if it does not run PTX.
unsigned architecture_of(const Gpu& gpu);

class KernelSource;

/// A kernel, and the compilation of its file that holds it.
struct CompiledKernel {
  const KernelSource* source;
  emulator::KernelInfo info;
};

/// The file is read, or compiled with nvcc, on first use. Threads may share one.
class KernelSource {
 public:
  /// `flags` go to nvcc, which runs in `folder`. Throws BadInput if there is no such file.
  KernelSource(Path file, std::vector<std::string> flags, Path folder = ".",
               Compilation compilation = {});

  [[nodiscard]] const Path& file() const { return file_; }
  [[nodiscard]] bool is_ptx() const;

  /// Throws BadInput if the file does not compile, and CannotRun without nvcc.
  [[nodiscard]] const emulator::Ptx& ptx() const;

  /// Finds a kernel by its name in the PTX, or as the source spells it, as in "sum<half, true>". A
  /// .cu file is compiled for the architecture, unless that is 0, and again if a template must be
  /// instantiated. The result lasts as long as this does. Throws BadInput if there is no such
  /// kernel or if the PTX is too new, and NotModelled if its parameters cannot be read.
  [[nodiscard]] const CompiledKernel& kernel(const std::string& name,
                                             unsigned architecture = 0) const;

 private:
  [[nodiscard]] const KernelSource& compiled(const Compilation& compilation) const;
  [[nodiscard]] CompiledKernel find(const std::string& name) const;

  Path file_;
  std::vector<std::string> flags_;
  Path folder_;
  Compilation compilation_;
  mutable std::mutex mutex_;
  mutable std::shared_ptr<const emulator::Ptx> ptx_;
  mutable std::exception_ptr failure_;
  mutable std::map<Compilation, std::unique_ptr<KernelSource>> other_compilations_;
  mutable std::map<std::string, CompiledKernel> kernels_;  ///< by the names that were asked for
};

}  // namespace samebits
