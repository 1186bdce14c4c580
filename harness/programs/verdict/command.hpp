// Runs a user's command to its end, and keeps what it printed.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "harness/core/files.hpp"
#include "harness/programs/process_marks.hpp"
#include "harness/programs/settings.hpp"

namespace samebits {

/// Looks as a shell in `folder` would. Throws BadInput if there is no such executable.
Path find_executable(const std::string& name, const Path& folder);

/// Tells the FileLedger of the executable, and of each file that an argument names, even as one
/// word of a script.
void note_inputs_of(const std::vector<std::string>& command, const Path& folder);

/// Gives several runs the standard input that this process has only once. From a pipe it
/// takes only what the first run reads, so that the rest is left for a shell's loop.
class RepeatedInput {
 public:
  /// What comes through a pipe is kept in `copy` for the later runs.
  explicit RepeatedInput(Path copy);

  /// For the next run's standard input.
  Descriptor open();

  /// While a first run reads a pipe: what to poll for, and what to do then.
  [[nodiscard]] int awaited_descriptor() const;
  [[nodiscard]] bool awaits_room() const { return !unsent_.empty() || lent_ > 0; }
  void pass_on();

  /// After each run.
  void close();

 private:
  void lend();
  void keep(int descriptor, std::size_t count);
  void keep(std::string_view bytes);

  Path copy_;
  bool is_first_ = true;
  bool is_pipe_ = false;
  std::size_t lent_ = 0;  ///< bytes that the command was offered, and that are still in our pipe
  std::optional<off_t> start_;  ///< in a regular file
  Descriptor to_command_;
  Descriptor command_end_;  ///< kept open, so that a write never raises SIGPIPE
  std::string unsent_;
};

struct CommandRun {
  Path executable;
  std::vector<std::string> words;
  Path folder;  ///< to run in; empty for this process's
  Environment environment;

  RepeatedInput* input = nullptr;  ///< null for an empty standard input, unless it is inherited
  bool inherits_input = false;
  Path output;                 ///< keeps standard output
  std::optional<int> echo;     ///< a descriptor that gets standard output too
  std::optional<Path> errors;  ///< keeps standard error, which otherwise passes through
};

struct CommandEnding {
  std::string status;  ///< empty for success, or such as "exited with 1"
  std::uint64_t output_bytes = 0;
  std::string output_digest;
  ProcessNames left_running;
};

/// Waits for the command, and for any child that still has its standard output. Other children
/// get one more second. Ctrl-C kills them all. Throws CannotRun.
CommandEnding run_to_end(const CommandRun& run);

}  // namespace samebits
