// Work that may hang or crash, such as anything that calls a GPU's driver, runs in a child process.
#pragma once

#include <cstddef>
#include <functional>
#include <mutex>
#include <string>
#include <string_view>

namespace samebits {

/// As fork(). The child dies with its parent, leaves Ctrl-C to it, and prints to standard error.
int fork_worker();

/// Kills a child, and returns its wait status. A process that is stuck inside a driver may outlive
/// even SIGKILL, so after a while it is left behind.
int stop_worker(int id);

/// From a wait status: "crashed: Segmentation fault".
std::string cause_of_death(int status);

/// A child's line to its parent. Threads may share it.
class Parent {
 public:
  explicit Parent(int pipe) : pipe_(pipe) {}

  /// Restarts the parent's wait.
  void still_working() { send('.', {}); }

  /// The parent keeps the latest report, even if the child then fails.
  void report(std::string_view text) { send('=', text); }

  /// Ends the process at once: a driver that is in trouble may hang while it shuts down.
  [[noreturn]] void finish(std::string_view failure = {});

 private:
  void send(char kind, std::string_view text);

  int pipe_;
  std::mutex mutex_;
};

struct ChildEnding {
  std::string report;   ///< the latest, or empty
  std::string failure;  ///< empty if the work returned
};

/// Forks `count` children at once, and calls `on_end` as each ends. One that is silent for
/// `patience` seconds is killed, as all are on Ctrl-C. The caller must have no other threads.
void run_in_children(std::size_t count, double patience,
                     const std::function<void(std::size_t index, Parent& parent)>& work,
                     const std::function<void(std::size_t index, const ChildEnding&)>& on_end);

}  // namespace samebits
