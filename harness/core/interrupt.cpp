#include "harness/core/interrupt.hpp"

#include <atomic>
#include <csignal>

#include "harness/core/error.hpp"

namespace samebits {
namespace {

std::atomic<bool> stop_requested = false;
static_assert(std::atomic<bool>::is_always_lock_free, "a signal handler sets it");

}  // namespace

void catch_interrupts() {
  struct sigaction action{};
  action.sa_handler = [](int) { stop_requested = true; };
  action.sa_flags = static_cast<int>(SA_RESETHAND);
  sigaction(SIGINT, &action, nullptr);
  sigaction(SIGTERM, &action, nullptr);

  // A terminal that closes may send SIGHUP twice, and `nohup` asks for it to stay ignored.
  struct sigaction inherited{};
  sigaction(SIGHUP, nullptr, &inherited);
  action.sa_flags = 0;
  if (inherited.sa_handler != SIG_IGN) sigaction(SIGHUP, &action, nullptr);
}

bool interrupted() { return stop_requested; }

void throw_if_interrupted() {
  if (interrupted()) throw CannotRun("interrupted");
}

}  // namespace samebits
