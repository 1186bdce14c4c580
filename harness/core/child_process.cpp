#include "harness/core/child_process.hpp"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <utility>
#include <vector>

#include "harness/core/error.hpp"
#include "harness/core/quantities.hpp"

namespace samebits {
namespace {

constexpr int milliseconds_between_checks = 100;

[[noreturn]] void fail_to_start() {
  throw CannotRun("cannot start a process: {}", std::strerror(errno));
}

/// It is noexcept so that an exception ends the child, and cannot unwind into the parent's code.
[[noreturn]] void run_as_child(pid_t parent_id, int socket,
                               const std::function<void(int)>& work) noexcept {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != parent_id) _exit(1);
  // These signals reach the whole process group, and only the parent should answer them.
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) std::signal(number, SIG_IGN);
  dup2(STDERR_FILENO, STDOUT_FILENO);  // a driver's messages must not spoil the parent's output
  work(socket);
  _exit(0);
}

std::string cause_of_death(int status) {
  if (WIFSIGNALED(status)) return formatted("crashed: {}", strsignal(WTERMSIG(status)));
  return formatted("ended early, with status {}", WEXITSTATUS(status));
}

}  // namespace

ChildProcess::ChildProcess(double timeout_seconds, const std::function<void(int socket)>& work)
    : timeout_seconds_(timeout_seconds) {
  std::array<int, 2> ends{-1, -1};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) fail_to_start();
  socket_ = Descriptor(ends[0]);
  const Descriptor childs_end(ends[1]);
  const pid_t parent_id = getpid();
  id_ = fork();
  if (id_ < 0) fail_to_start();
  if (id_ == 0) run_as_child(parent_id, childs_end.get(), work);
}

void ChildProcess::send(std::string_view bytes) {
  ::send(socket_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
  silent_seconds_ = 0;
  since_last_check_ = {};
}

ChildProcess::Received ChildProcess::receive() {
  // A longer gap between two checks means that the job was suspended, and the child with it.
  constexpr double longest_gap = 2e-3 * milliseconds_between_checks;
  silent_seconds_ += std::min(std::exchange(since_last_check_, {}).seconds(), longest_gap);

  std::array<char, 1 << 14> block{};
  const ssize_t count = recv(socket_.get(), block.data(), block.size(), MSG_DONTWAIT);
  if (count > 0) {
    silent_seconds_ = 0;
    return {.bytes = {block.data(), static_cast<std::size_t>(count)}};
  }
  if (count == 0 || errno != EAGAIN) return {.failure = cause_of_death(stop())};
  if (silent_seconds_ <= timeout_seconds_) return {};
  stop();
  return {.failure = formatted("hung: no progress for {}", duration_text(timeout_seconds_))};
}

void ChildProcess::wait_for_any(std::span<const ChildProcess* const> children) {
  std::vector<pollfd> sockets;
  for (const ChildProcess* child : children)
    sockets.push_back({.fd = child->socket_.get(), .events = POLLIN});
  poll(sockets.data(), sockets.size(), milliseconds_between_checks);
}

int ChildProcess::stop() {
  // A process that is stuck inside a driver may outlive even SIGKILL. It is then left behind.
  constexpr double longest_wait = 2;
  const pid_t id = std::exchange(id_, -1);
  int status = 0;
  if (id <= 0) return status;
  kill(id, SIGKILL);
  const Stopwatch wait;
  while (waitpid(id, &status, WNOHANG) == 0 && wait.seconds() < longest_wait) usleep(1000);
  return status;
}

}  // namespace samebits
