// Loaded with LD_PRELOAD, this counts the calls that change files. With SAMEBITS_KILL_AT=N the Nth
// is cut off by SIGKILL, and with SAMEBITS_DISK_FULL_AT=N the disk is full from the Nth on.
#include <dlfcn.h>
#include <sys/types.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdlib>

namespace {

std::atomic<long> calls = 0;

bool has_reached(const char* variable) {
  const char* const limit = std::getenv(variable);
  return limit != nullptr && calls >= std::strtol(limit, nullptr, 10);
}

/// Returns whether the call must fail.
bool count_call() {
  ++calls;
  if (has_reached("SAMEBITS_KILL_AT")) std::raise(SIGKILL);
  const bool is_full = has_reached("SAMEBITS_DISK_FULL_AT");
  if (is_full) errno = ENOSPC;
  return is_full;
}

template <class Result, class... Arguments>
Result call_real(const char* name, Arguments... arguments) {
  return reinterpret_cast<Result (*)(Arguments...)>(dlsym(RTLD_NEXT, name))(arguments...);
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
#pragma GCC visibility push(default)
extern "C" {

/// Writes a few kilobytes at a time, so that a fault can strike inside a file.
ssize_t write(int file, const void* bytes, size_t size) {
  constexpr size_t max_at_once = 4096;
  if (file <= 2) return call_real<ssize_t>("write", file, bytes, size);
  if (count_call()) return -1;
  return call_real<ssize_t>("write", file, bytes, size < max_at_once ? size : max_at_once);
}

int fsync(int file) { return count_call() ? -1 : call_real<int>("fsync", file); }

int rename(const char* from, const char* to) noexcept {
  return count_call() ? -1 : call_real<int>("rename", from, to);
}

/// A full disk still lets files be removed.
int remove(const char* path) noexcept {
  count_call();
  return call_real<int>("remove", path);
}

}  // extern "C"
#pragma GCC visibility pop
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
