#include "harness/core/children.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <list>
#include <optional>
#include <utility>
#include <vector>

#include "harness/core/error.hpp"
#include "harness/core/files.hpp"
#include "harness/core/interrupt.hpp"
#include "harness/core/machine.hpp"
#include "harness/core/quantities.hpp"

namespace samebits {
namespace {

// A message is a letter for its kind, its text, and a NUL.
constexpr char last_message = '$';

[[noreturn]] void fail_to_start() {
  throw CannotRun("cannot start a process: {}", std::strerror(errno));
}

[[noreturn]] void work_as_child(int pipe, const std::function<void(Parent&)>& work) {
  Parent parent(pipe);
  try {
    work(parent);
    parent.finish();
  } catch (const std::bad_alloc&) {
    parent.finish("out of memory");
  } catch (const std::exception& error) {
    parent.finish(error.what());
  }
}

/// The parent's view of one child.
class Child {
 public:
  Child(std::size_t index, const std::function<void(Parent&)>& work) : index_(index) {
    std::array<int, 2> ends{-1, -1};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) fail_to_start();
    pipe_ = Descriptor(ends[0]);
    const Descriptor writing_end(ends[1]);
    id_ = fork_worker();
    if (id_ == 0) work_as_child(writing_end.get(), work);
    fcntl(pipe_.get(), F_SETFL, O_NONBLOCK);
  }
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child() { stop(); }

  [[nodiscard]] std::size_t index() const { return index_; }
  [[nodiscard]] pollfd awaited() const { return {.fd = pipe_.get(), .events = POLLIN}; }

  /// Takes in what the child has sent. Returns its ending, once it has one.
  std::optional<ChildEnding> attend(double waited, double patience) {
    silence_ += waited;
    std::optional<std::string> failure = receive();
    if (!failure && silence_ > patience) {
      failure = formatted("hung: no progress for {}", duration_text(patience));
    }
    if (!failure && interrupted()) failure = "interrupted";
    if (!failure) return std::nullopt;
    stop();
    return ChildEnding{.report = report_, .failure = *failure};
  }

 private:
  std::optional<std::string> receive() {
    std::array<char, 1 << 16> block{};
    const ssize_t count = read(pipe_.get(), block.data(), block.size());
    if (count < 0 && errno == EAGAIN) return std::nullopt;
    if (count <= 0) return cause_of_death(stop());

    silence_ = 0;
    for (const char letter : std::string_view(block.data(), static_cast<std::size_t>(count))) {
      if (letter != '\0') {
        message_ += letter;
        continue;
      }
      if (message_.starts_with(last_message)) return message_.substr(1);
      if (message_.starts_with('=')) report_ = message_.substr(1);
      message_.clear();
    }
    return std::nullopt;
  }

  int stop() { return stop_worker(std::exchange(id_, -1)); }

  std::size_t index_;
  pid_t id_ = -1;
  Descriptor pipe_;
  double silence_ = 0;
  std::string message_;
  std::string report_;
};

}  // namespace

int fork_worker() {
  const pid_t parent_id = getpid();
  const pid_t id = fork();
  if (id < 0) fail_to_start();
  if (id > 0) return id;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != parent_id) _exit(1);
  // Ctrl-C reaches the whole process group, and it is for the parent to answer.
  std::signal(SIGINT, SIG_IGN);
  std::signal(SIGTERM, SIG_IGN);
  dup2(STDERR_FILENO, STDOUT_FILENO);  // a driver's chatter must not spoil the parent's output
  return 0;
}

int stop_worker(int id) {
  constexpr double longest_wait = 2;
  int status = 0;
  if (id <= 0) return status;
  kill(id, SIGKILL);
  const Stopwatch wait;
  while (waitpid(id, &status, WNOHANG) == 0 && wait.seconds() < longest_wait) usleep(1000);
  return status;
}

std::string cause_of_death(int status) {
  if (WIFSIGNALED(status)) return formatted("crashed: {}", strsignal(WTERMSIG(status)));
  return formatted("ended early, with status {}", WEXITSTATUS(status));
}

void Parent::send(char kind, std::string_view text) {
  const std::string message = kind + std::string(text) + '\0';
  const std::scoped_lock lock(mutex_);
  for (std::string_view rest = message; !rest.empty();) {
    const ssize_t count = write(pipe_, rest.data(), rest.size());
    if (count < 0 && errno != EINTR) _exit(1);
    if (count > 0) rest.remove_prefix(static_cast<std::size_t>(count));
  }
}

void Parent::finish(std::string_view failure) {
  send(last_message, failure);
  _exit(0);
}

void run_in_children(std::size_t count, double patience,
                     const std::function<void(std::size_t index, Parent& parent)>& work,
                     const std::function<void(std::size_t index, const ChildEnding&)>& on_end) {
  std::list<Child> children;
  for (std::size_t index = 0; index < count; ++index) {
    children.emplace_back(index, [&](Parent& parent) { work(index, parent); });
  }
  Stopwatch lap;
  while (!children.empty()) {
    std::vector<pollfd> pipes;
    for (const Child& child : children) pipes.push_back(child.awaited());
    constexpr int milliseconds_between_checks = 100;
    poll(pipes.data(), pipes.size(), milliseconds_between_checks);
    // A longer gap means that the whole job was suspended, which is no child's fault.
    const double waited =
        std::min(std::exchange(lap, {}).seconds(), 2e-3 * milliseconds_between_checks);

    children.remove_if([&](Child& child) {
      const std::optional<ChildEnding> ending = child.attend(waited, patience);
      if (ending) on_end(child.index(), *ending);
      return ending.has_value();
    });
  }
}

}  // namespace samebits
