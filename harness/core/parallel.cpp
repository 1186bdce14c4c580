#include "harness/core/parallel.hpp"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <exception>
#include <mutex>
#include <thread>
#include <vector>

namespace samebits {
namespace {

std::atomic<unsigned> requested_threads = 0;
thread_local bool inside_task = false;

/// Counts the cores in the affinity mask, which is how Slurm and containers hand out cores.
unsigned usable_cores() {
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof cores, &cores) == 0) {
    return static_cast<unsigned>(CPU_COUNT(&cores));
  }
  return std::max(std::thread::hardware_concurrency(), 1U);
}

}  // namespace

void set_thread_count(unsigned count) { requested_threads = count; }

unsigned worker_count(std::uint64_t tasks) {
  if (inside_task || tasks <= 1) return 1;
  const unsigned threads = requested_threads == 0 ? usable_cores() : requested_threads.load();
  return static_cast<unsigned>(std::min<std::uint64_t>(threads, tasks));
}

void parallel_for(std::uint64_t tasks,
                  const std::function<void(std::uint64_t index, unsigned worker)>& task,
                  const OnProgress& on_progress) {
  std::mutex mutex;
  std::uint64_t done = 0;
  const auto run = [&](std::uint64_t index, unsigned worker) {
    task(index, worker);
    if (!on_progress) return;
    const std::scoped_lock lock(mutex);
    on_progress(++done, tasks);
  };

  const unsigned workers = worker_count(tasks);
  if (workers == 1) {
    for (std::uint64_t index = 0; index < tasks; ++index) run(index, 0);
    return;
  }

  std::atomic<std::uint64_t> next = 0;
  std::exception_ptr failure;
  std::uint64_t failed_index = tasks;
  const auto work = [&](unsigned worker) {
    inside_task = true;
    for (std::uint64_t index = next++; index < tasks; index = next++) {
      try {
        run(index, worker);
      } catch (...) {
        next = tasks;
        const std::scoped_lock lock(mutex);
        if (index < failed_index) failure = std::current_exception();
        failed_index = std::min(failed_index, index);
      }
    }
    inside_task = false;
  };
  {
    std::vector<std::jthread> helpers;
    for (unsigned worker = 1; worker < workers; ++worker) helpers.emplace_back(work, worker);
    work(0);
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace samebits
