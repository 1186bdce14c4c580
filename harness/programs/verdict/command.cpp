#include "harness/programs/verdict/command.hpp"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <fstream>
#include <utility>

#include "harness/core/error.hpp"
#include "harness/core/file_ledger.hpp"
#include "harness/core/interrupt.hpp"
#include "harness/core/machine.hpp"
#include "harness/core/sha256.hpp"
#include "harness/core/text.hpp"

namespace samebits {
namespace {

using PipeBuffer = std::array<char, 1 << 16>;

/// The end to read, and the end to write.
std::pair<Descriptor, Descriptor> open_pipe() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0)
    throw CannotRun("cannot make a pipe: {}", std::strerror(errno));
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

Descriptor open_to_read(const Path& path) {
  Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (file.get() < 0) throw CannotRun("cannot read {}: {}", quote_path(path), std::strerror(errno));
  return file;
}

void echo_to(int descriptor, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = write(descriptor, bytes.data(), bytes.size());
    throw_if_interrupted();
    if (count >= 0) {
      bytes.remove_prefix(static_cast<std::size_t>(count));
    } else if (errno == EPIPE) {
      return;
    } else if (errno == EAGAIN) {
      pollfd room{descriptor, POLLOUT};
      poll(&room, 1, -1);
    } else if (errno != EINTR) {
      throw CannotRun("cannot pass the command's output on: {}", std::strerror(errno));
    }
  }
}

std::vector<char*> pointers_to(std::vector<std::string>& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  return pointers;
}

std::vector<std::string> environment_with(const Environment& changes) {
  std::vector<std::string> all;
  for (char* const* entry = environ; *entry != nullptr; ++entry) {
    if (!changes.contains(std::string(*entry, std::strcspn(*entry, "=")))) all.emplace_back(*entry);
  }
  for (const auto& [name, value] : changes) all.push_back(formatted("{}={}", name, value));
  return all;
}

/// Destruction kills it, unless it has been waited for.
class SpawnedCommand {
 public:
  SpawnedCommand(const CommandRun& run, int input, int output) {
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    if (input >= 0) posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    if (run.errors) {
      posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, run.errors->c_str(),
                                       O_WRONLY | O_CREAT | O_APPEND, 0600);
    }
    if (!run.folder.empty()) posix_spawn_file_actions_addchdir_np(&actions, run.folder.c_str());

    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    sigset_t ignored_here;
    sigemptyset(&ignored_here);
    sigaddset(&ignored_here, SIGXFSZ);
    sigaddset(&ignored_here, SIGPIPE);
    posix_spawnattr_setsigdefault(&attributes, &ignored_here);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF);

    std::vector<std::string> words = run.words;
    std::vector<std::string> variables = environment_with(run.environment);
    const int error = posix_spawn(&id_, run.executable.c_str(), &actions, &attributes,
                                  pointers_to(words).data(), pointers_to(variables).data());
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    if (error != 0) throw CannotRun("cannot start {}: {}", quote(words[0]), std::strerror(error));
  }
  SpawnedCommand(const SpawnedCommand&) = delete;
  SpawnedCommand& operator=(const SpawnedCommand&) = delete;
  ~SpawnedCommand() {
    if (id_ < 0) return;
    kill(id_, SIGKILL);
    waitpid(id_, nullptr, 0);
  }

  /// Its wait status, once it has ended.
  std::optional<int> status() {
    int status = 0;
    const pid_t ended = waitpid(id_, &status, WNOHANG);
    if (ended == 0) return std::nullopt;
    id_ = -1;
    if (ended < 0) throw CannotRun("cannot learn how the command ended: {}", std::strerror(errno));
    return status;
  }

 private:
  pid_t id_ = -1;
};

std::optional<Path> look_for_executable(const std::string& name, const Path& folder) {
  const bool is_a_path = name.find('/') != std::string::npos;
  const std::string search_path = is_a_path ? "" : environment_variable("PATH");
  std::error_code unknown;
  for (const std::string_view place : split(search_path, ':')) {
    const Path file = folder / place / name;
    if (is_regular_file(file, unknown) && access(file.c_str(), X_OK) == 0) return absolute(file);
  }
  return std::nullopt;
}

std::string ending_text(int status) {
  if (WIFSIGNALED(status))
    return formatted("was killed by signal {} ({})", WTERMSIG(status), strsignal(WTERMSIG(status)));
  return status == 0 ? "" : formatted("exited with {}", WEXITSTATUS(status));
}

}  // namespace

Path find_executable(const std::string& name, const Path& folder) {
  if (std::optional<Path> file = look_for_executable(name, folder)) return *std::move(file);
  std::error_code unknown;
  if (is_regular_file(folder / name, unknown) && name.find('/') == std::string::npos)
    throw BadInput("there is no {0} on PATH; write ./{1} for the file", quote(name),
                   printable(name));
  throw BadInput(
      "cannot run {}: {}", quote(name),
      exists(folder / name, unknown) ? "it is not an executable file" : "there is no such program");
}

void note_inputs_of(const std::vector<std::string>& command, const Path& folder) {
  if (const auto file = look_for_executable(command.at(0), folder)) FileLedger::note_input(*file);
  for (const std::string& word : std::span(command).subspan(1)) {
    FileLedger::note_input(folder / word);
    FileLedger::note_input(folder / word.substr(word.find('=') + 1));  // as in --data=FILE
  }
}

RepeatedInput::RepeatedInput(Path copy) : copy_(std::move(copy)) {
  const std::ofstream empty(copy_);
  struct stat status{};
  if (fstat(STDIN_FILENO, &status) == 0 && S_ISREG(status.st_mode))
    start_ = lseek(STDIN_FILENO, 0, SEEK_CUR);
}

Descriptor RepeatedInput::open() {
  to_command_ = Descriptor();
  if (start_) {
    lseek(STDIN_FILENO, *start_, SEEK_SET);
    return Descriptor(fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0));
  }
  if (!std::exchange(is_first_, false)) return open_to_read(copy_);
  // To read a terminal would stop a job in the background.
  if (isatty(STDIN_FILENO) == 1) return Descriptor(fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0));
  std::tie(command_end_, to_command_) = open_pipe();
  fcntl(to_command_.get(), F_SETFL, O_NONBLOCK);
  return Descriptor(fcntl(command_end_.get(), F_DUPFD_CLOEXEC, 0));
}

int RepeatedInput::awaited_descriptor() const {
  return to_command_.get() < 0 || awaits_room() ? to_command_.get() : STDIN_FILENO;
}

void RepeatedInput::pass_on() {
  if (awaits_room()) {
    const ssize_t count = write(to_command_.get(), unsent_.data(), unsent_.size());
    if (count > 0) unsent_.erase(0, static_cast<std::size_t>(count));
    return;
  }
  PipeBuffer buffer;
  const ssize_t count = read(STDIN_FILENO, buffer.data(), buffer.size());
  if (count < 0 && (errno == EINTR || errno == EAGAIN)) return;
  if (count <= 0) {
    to_command_ = Descriptor();
    return;
  }
  unsent_.assign(buffer.data(), static_cast<std::size_t>(count));
  if (!(std::ofstream(copy_, std::ios::app | std::ios::binary) << unsent_).flush())
    throw CannotRun("cannot keep standard input in {}", quote_path(copy_));
}

CommandEnding run_to_end(const CommandRun& run) {
  Descriptor input;
  if (!run.inherits_input)
    input = run.input != nullptr ? run.input->open() : open_to_read("/dev/null");
  auto [from_command, command_output] = open_pipe();
  SpawnedCommand command(run, input.get(), command_output.get());
  command_output = Descriptor();

  CommandEnding ending;
  Sha256 digest;
  std::ofstream kept(run.output, std::ios::binary);
  std::optional<int> status;
  // The end of the output nearly always means the end of the command, so the first wait is short.
  for (int patience_ms = 100; from_command.get() >= 0 || !(status = command.status());) {
    std::array<pollfd, 2> awaited{{{from_command.get(), POLLIN}, {-1}}};
    if (run.input != nullptr) {
      awaited[1] = {run.input->awaited_descriptor(),
                    static_cast<short>(run.input->awaits_room() ? POLLOUT : POLLIN)};
    }
    poll(awaited.data(), awaited.size(), patience_ms);
    patience_ms = std::min(2 * patience_ms, 100);
    throw_if_interrupted();
    if (awaited[1].revents != 0) run.input->pass_on();
    if (awaited[0].revents == 0) continue;

    PipeBuffer buffer;
    const ssize_t count = read(from_command.get(), buffer.data(), buffer.size());
    if (count == 0) {
      from_command = Descriptor();
      patience_ms = 1;
    }
    if (count <= 0) continue;
    const std::string_view bytes(buffer.data(), static_cast<std::size_t>(count));
    digest.add(bytes_of(bytes));
    ending.output_bytes += bytes.size();
    kept << bytes;
    if (run.echo) echo_to(*run.echo, bytes);
  }
  throw_if_interrupted();
  ending.status = ending_text(*status);
  ending.output_digest = digest.finish();
  return ending;
}

}  // namespace samebits
