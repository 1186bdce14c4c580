// A forked process with a watchdog, for work that may hang or crash.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>

#include "harness/core/files.hpp"
#include "harness/core/machine.hpp"

namespace samebits {

/// The child talks to its parent over a socket. It dies with the parent, leaves Ctrl-C for the
/// parent to answer, and prints to standard error. Destruction kills it.
class ChildProcess {
 public:
  /// Runs `work` in the child, with the child's end of the socket. A child that sends nothing for
  /// `timeout_seconds` has hung. Time during which the whole job is suspended does not count.
  ChildProcess(double timeout_seconds, const std::function<void(int socket)>& work);
  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;
  ~ChildProcess() { stop(); }

  /// Sends a short request and restarts the watchdog. If the child is dead, receive() says so.
  void send(std::string_view bytes);

  /// At most one of the two has text.
  struct Received {
    std::string bytes;
    std::string failure;  ///< such as "crashed: Segmentation fault"; the child is then gone
  };

  /// Returns at once. Call it after each wait_for_any(), because it also advances the watchdog.
  Received receive();

  /// Blocks until one of the children has sent something or died, or for a tenth of a second.
  static void wait_for_any(std::span<const ChildProcess* const> children);

 private:
  /// Kills the child and returns its wait status.
  int stop();

  double timeout_seconds_;
  double silent_seconds_ = 0;
  Stopwatch since_last_check_;
  int id_ = -1;
  Descriptor socket_;
};

}  // namespace samebits
