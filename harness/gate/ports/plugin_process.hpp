// The process that a plug-in runs in, and the memory that it shares with samebits.
#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <string>
#include <string_view>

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
  std::size_t output_bytes;  ///< with the guards
  std::array<char, 1 << 16> text;
};

/// It is started again after a crash or a hang.
class PluginProcess {
 public:
  /// `patience` is in seconds, for starting and for each call.
  PluginProcess(Path library, double patience, PluginMailbox& mailbox, const SharedMemory& output);
  PluginProcess(const PluginProcess&) = delete;
  PluginProcess& operator=(const PluginProcess&) = delete;
  ~PluginProcess() { stop(); }

  /// Loads the library, and returns its declaration as JSON. Throws BadInput or CannotRun.
  std::string start();

  [[nodiscard]] bool is_running() const { return id_ > 0; }

  /// Has the call in the mailbox computed. Throws KernelFault if the process dies or hangs.
  void compute();

 private:
  /// Returns what went wrong, or nothing once the child has answered.
  std::string await_answer();
  int stop();

  Path library_;
  double patience_;
  PluginMailbox& mailbox_;
  const SharedMemory& output_;
  int id_ = -1;
  Descriptor socket_;
};

}  // namespace samebits
