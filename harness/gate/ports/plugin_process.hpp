// The process that a plug-in runs in, and the memory that it shares with samebits.
#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <span>
#include <string>

#include "harness/core/child_process.hpp"
#include "harness/core/files.hpp"
#include "include/samebits/plugin.h"

namespace samebits {

/// Memory that a forked child sees at the same address. A page costs nothing until it is used, and
/// the page before the first and the page after the last cannot be touched.
class SharedMemory {
 public:
  explicit SharedMemory(std::size_t size);
  SharedMemory(const SharedMemory&) = delete;
  SharedMemory& operator=(const SharedMemory&) = delete;
  ~SharedMemory();

  [[nodiscard]] std::span<std::byte> bytes() const { return bytes_; }

  /// Makes this process crash on any access to a page after the first `size` bytes.
  void close_beyond(std::size_t size) const;

 private:
  std::span<std::byte> bytes_;
};

/// What crosses between the two processes, apart from tensors.
struct PluginMailbox {
  samebits_call call;
  samebits_result result;
  samebits_status status;
  std::size_t output_bytes;  ///< including the guard bytes at both ends
  std::array<char, 1 << 16> text;
};

/// Runs a plug-in where its crashes and hangs cannot harm samebits. After either, call start()
/// again.
class PluginProcess {
 public:
  /// The timeout applies to loading the library, and to each call.
  PluginProcess(Path library, double timeout_seconds, PluginMailbox& mailbox,
                const SharedMemory& output);

  /// Loads the library, and returns its declaration as JSON. Throws BadInput or CannotRun.
  std::string start();

  [[nodiscard]] bool is_running() const { return child_ != nullptr; }

  /// Has the plug-in compute the call in the mailbox. Throws KernelFault if it dies or hangs.
  void compute();

 private:
  /// Returns what went wrong, or the empty text once the child has answered.
  std::string await_answer();

  Path library_;
  double timeout_seconds_;
  PluginMailbox& mailbox_;
  const SharedMemory& output_;
  std::unique_ptr<ChildProcess> child_;
};

}  // namespace samebits
