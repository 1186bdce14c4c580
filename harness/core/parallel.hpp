// Runs independent tasks on the machine's cores.
#pragma once

#include <cstdint>
#include <functional>

namespace samebits {

/// Limits the threads of parallel_for. 0, the default, means every core that the process may use.
void set_thread_count(unsigned count);

/// How many workers parallel_for would use for `tasks` if it were called from here.
unsigned worker_count(std::uint64_t tasks);

/// Called after each finished task, by one thread at a time.
using OnProgress = std::function<void(std::uint64_t done, std::uint64_t total)>;

/// Runs task(index, worker) for each index below `tasks`, started in order. A call from inside a
/// task stays on that task's thread. After a throw no more tasks start, and the exception of the
/// lowest index is rethrown, so an error does not depend on the schedule.
void parallel_for(std::uint64_t tasks,
                  const std::function<void(std::uint64_t index, unsigned worker)>& task,
                  const OnProgress& on_progress = {});

}  // namespace samebits
