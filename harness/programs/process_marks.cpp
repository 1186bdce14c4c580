#include "harness/programs/process_marks.hpp"

#include <unistd.h>

#include <cerrno>
#include <fstream>

#include "harness/core/format.hpp"

namespace samebits {
namespace {

constexpr std::string_view mark_extension = ".process";

/// A forked child inherits the exit handler, and so must have another path than its parent.
Path own_mark(const Path& folder) { return folder / formatted("{}{}", getpid(), mark_extension); }

/// Never destroyed, because the mark goes after the destructors of static objects.
Path& folder_of_own_mark() {
  static auto* const folder = new Path;
  return *folder;
}

/// The stand-in drops its own calls of atexit().
[[gnu::destructor]] void remove_own_mark() {
  if (!folder_of_own_mark().empty()) unlink(own_mark(folder_of_own_mark()).c_str());
}

}  // namespace

void mark_until_exit(const Path& folder) {
  folder_of_own_mark() = folder;
  std::ofstream(own_mark(folder)) << getpid() << ' ' << program_invocation_short_name;
}

ProcessNames marked_processes(const Path& folder) {
  ProcessNames all;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    if (entry.path().extension() != mark_extension) continue;
    std::ifstream mark(entry.path());
    if (pid_t id = 0; mark >> id) std::getline(mark >> std::ws, all[id]);
  }
  return all;
}

}  // namespace samebits
