// Runs one job in each of several child processes, and collects their reports. Anything that calls
// a GPU's driver on behalf of an audit runs this way, because it may hang or crash.
#pragma once

#include <cstddef>
#include <functional>
#include <mutex>
#include <string>
#include <string_view>

namespace samebits {

/// What a child uses to talk to its parent. Threads may share it.
class Parent {
 public:
  explicit Parent(int socket) : socket_(socket) {}

  /// Restarts the parent's watchdog.
  void still_working() { send('.', {}); }

  /// The parent keeps the latest report, even if the child then fails.
  void report(std::string_view text) { send('=', text); }

  /// Ends the process at once, because a driver that is in trouble may hang while it shuts down.
  [[noreturn]] void finish(std::string_view failure = {});

 private:
  void send(char kind, std::string_view text);

  int socket_;
  std::mutex mutex_;
};

struct ChildEnding {
  std::string report;   ///< the latest, or empty
  std::string failure;  ///< empty if the work returned
};

/// Forks `count` children at once, and calls `on_end` as each ends. A child that is silent for
/// `timeout_seconds` is killed, as all are on Ctrl-C. The caller must have no other threads.
void run_in_children(std::size_t count, double timeout_seconds,
                     const std::function<void(std::size_t index, Parent& parent)>& work,
                     const std::function<void(std::size_t index, const ChildEnding&)>& on_end);

}  // namespace samebits
