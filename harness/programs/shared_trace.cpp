#include "harness/programs/shared_trace.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "harness/core/error.hpp"

namespace samebits {
namespace {

/// Returns 0, or the error.
int write_whole(int file, std::span<const std::byte> bytes, std::uint64_t offset) {
  if (file < 0) return errno;
  while (!bytes.empty()) {
    const ssize_t count = pwrite(file, bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) return errno;
    bytes = bytes.subspan(static_cast<std::size_t>(count));
    offset += static_cast<std::uint64_t>(count);
  }
  return 0;
}

}  // namespace

struct SharedTrace::Counts {
  std::uint64_t bytes = 0;  ///< a line that a killed process left unfinished lies beyond these
  std::uint64_t steps = 0;
  std::uint64_t threads = 0;
  std::int64_t error = 0;
};

void SharedTrace::append(const std::function<std::string(Counts&)>& make_line) const {
  const Descriptor lock(open(counts_.c_str(), O_RDWR | O_CLOEXEC));
  int locked = -1;
  while (lock.get() >= 0 && (locked = flock(lock.get(), LOCK_EX)) != 0 && errno == EINTR) continue;
  Counts counts;
  if (locked != 0 || pread(lock.get(), &counts, sizeof counts, 0) < 0)
    throw CannotRun("cannot use {}: {}", quote_path(counts_), std::strerror(errno));

  if (counts.error == 0) {
    const std::string line = make_line(counts);
    const Descriptor file(open(trace_.c_str(), O_WRONLY | O_CLOEXEC));
    counts.error = write_whole(file.get(), bytes_of(line), counts.bytes);
    counts.bytes += line.size();
  }
  const int error = write_whole(lock.get(), std::as_bytes(std::span(&counts, 1)), 0);
  flock(lock.get(), LOCK_UN);  // closing would not do, if another thread has forked meanwhile
  if (counts.error == 0 && error == 0) return;
  throw CannotRun("cannot write the trace {}: {}", quote_path(trace_),
                  std::strerror(error != 0 ? error : static_cast<int>(counts.error)));
}

void SharedTrace::begin(const TraceFacts& about) const {
  for (const Path& path : {counts_, trace_}) {
    if (Descriptor(open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666)).get() < 0)
      throw CannotRun("cannot write {}: {}", quote_path(path), std::strerror(errno));
  }
  append([&](Counts& /*counts*/) { return trace_header_line(about); });
}

void SharedTrace::add(TraceStep& step) const {
  thread_local std::uint64_t thread = 0;
  thread_local std::size_t numbered_in = 0;
  // A forked child is a new thread, and so is the same thread in another run.
  const std::size_t here = hash_value(counts_) + static_cast<std::size_t>(getpid());
  append([&](Counts& counts) {
    if (std::exchange(numbered_in, here) != here) thread = counts.threads++;
    step.number = counts.steps++;
    step.thread = thread;
    return trace_step_line(step);
  });
}

void SharedTrace::end() const {
  std::uint64_t size = 0;
  append([&](Counts& counts) {
    std::string line = trace_end_line(counts.steps);
    size = counts.bytes + line.size();
    return line;
  });
  resize_file(trace_, size);
}

}  // namespace samebits
