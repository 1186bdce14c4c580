// Interprets PTX on the CPU. It checks small deterministic kernels; it does not simulate a GPU.
#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <mutex>
#include <span>
#include <string>
#include <string_view>

#include "harness/emulator/exec/launch.hpp"
#include "harness/emulator/exec/memory.hpp"
#include "harness/emulator/exec/program.hpp"

namespace samebits::emulator {

/// One PTX text. Threads may share it.
class Module {
 public:
  /// Throws CannotRun for text that is not PTX.
  explicit Module(std::string_view text) : text_(text), ptx_(parse_ptx(text)) {}

  [[nodiscard]] const std::string& text() const { return text_; }
  [[nodiscard]] const Ptx& ptx() const { return ptx_; }

  /// Decodes it on first use. Throws CannotRun if there is none of that name, or if it has anything
  /// that the emulator does not model exactly.
  [[nodiscard]] const Program& kernel(std::string_view name) const;

 private:
  std::string text_;
  Ptx ptx_;
  mutable std::mutex mutex_;
  mutable std::map<std::string, Program, std::less<>> decoded_;
};

/// Throws KernelFault if no GPU would launch the kernel so, or with arguments of these sizes.
void check_launch(const Entry& kernel, const Launch& launch, std::span<const Bytes> arguments);

/// `arguments` has the bytes of each parameter. The module's variables start afresh. Throws
/// KernelFault for a stray access, a deadlock or a kernel that does not end.
void run(const Program& kernel, const Launch& launch, std::vector<Bytes> arguments,
         const GlobalMemory& memory);

}  // namespace samebits::emulator
