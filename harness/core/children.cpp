#include "harness/core/children.hpp"

#include <unistd.h>

#include <cerrno>
#include <list>
#include <optional>
#include <vector>

#include "harness/core/child_process.hpp"
#include "harness/core/interrupt.hpp"

namespace samebits {
namespace {

// A message is a letter for its kind, its text, and a NUL.
constexpr char last_message = '$';

[[noreturn]] void work_and_finish(int socket, const std::function<void(Parent&)>& work) {
  Parent parent(socket);
  try {
    work(parent);
    parent.finish();
  } catch (const std::bad_alloc&) {
    parent.finish("out of memory");
  } catch (const std::exception& error) {
    parent.finish(error.what());
  }
}

/// The parent's view of one child: its process, and the messages that it has sent.
class ReportingChild {
 public:
  ReportingChild(std::size_t index, double timeout_seconds,
                 const std::function<void(Parent&)>& work)
      : index_(index),
        process_(timeout_seconds, [&](int socket) { work_and_finish(socket, work); }) {}

  [[nodiscard]] std::size_t index() const { return index_; }
  [[nodiscard]] const ChildProcess& process() const { return process_; }

  /// Takes in what the child has sent. Returns the child's ending, once it has one.
  std::optional<ChildEnding> read_messages() {
    const auto [bytes, failure] = process_.receive();
    if (!failure.empty()) return ChildEnding{report_, failure};
    for (const char letter : bytes) {
      if (letter != '\0') {
        message_ += letter;
        continue;
      }
      if (message_.starts_with(last_message)) return ChildEnding{report_, message_.substr(1)};
      if (message_.starts_with('=')) report_ = message_.substr(1);
      message_.clear();
    }
    if (interrupted()) return ChildEnding{report_, "interrupted"};
    return std::nullopt;
  }

 private:
  std::size_t index_;
  ChildProcess process_;
  std::string message_;
  std::string report_;
};

}  // namespace

void Parent::send(char kind, std::string_view text) {
  const std::string message = kind + std::string(text) + '\0';
  const std::scoped_lock lock(mutex_);
  for (std::string_view rest = message; !rest.empty();) {
    const ssize_t count = write(socket_, rest.data(), rest.size());
    if (count < 0 && errno != EINTR) _exit(1);
    if (count > 0) rest.remove_prefix(static_cast<std::size_t>(count));
  }
}

void Parent::finish(std::string_view failure) {
  send(last_message, failure);
  _exit(0);
}

void run_in_children(std::size_t count, double timeout_seconds,
                     const std::function<void(std::size_t index, Parent& parent)>& work,
                     const std::function<void(std::size_t index, const ChildEnding&)>& on_end) {
  std::list<ReportingChild> children;
  for (std::size_t index = 0; index < count; ++index)
    children.emplace_back(index, timeout_seconds, [&](Parent& parent) { work(index, parent); });
  while (!children.empty()) {
    std::vector<const ChildProcess*> processes;
    for (const ReportingChild& child : children) processes.push_back(&child.process());
    ChildProcess::wait_for_any(processes);
    children.remove_if([&](ReportingChild& child) {
      const std::optional<ChildEnding> ending = child.read_messages();
      if (ending) on_end(child.index(), *ending);
      return ending.has_value();
    });
  }
}

}  // namespace samebits
