#include "harness/files/tensors/hdf5_trial.hpp"

#include <sys/prctl.h>

#include <filesystem>
#include <iterator>
#include <string>

#include "harness/core/children.hpp"
#include "harness/core/error.hpp"
#include "harness/core/interrupt.hpp"
#include "harness/core/machine.hpp"

namespace samebits {
namespace {

constexpr double max_silent_seconds = 10;

bool is_only_thread() {
  std::error_code unknown;
  return std::distance(std::filesystem::directory_iterator("/proc/self/task", unknown), {}) == 1;
}

}  // namespace

void try_in_child(const std::function<void(const Heartbeat&)>& read) {
  if (!is_only_thread()) return;
  const auto work = [&](std::size_t, Parent& parent) {
    prctl(PR_SET_DUMPABLE, 0);  // an expected crash leaves no core file
    Stopwatch silence;
    try {
      read([&] {
        if (silence.seconds() < 0.1) return;
        parent.still_working();
        silence = {};
      });
    } catch (const BadInput&) {
      return;
    }
  };
  std::string failure;
  run_in_children(1, max_silent_seconds, work,
                  [&](std::size_t, const ChildEnding& ending) { failure = ending.failure; });
  throw_if_interrupted();
  if (!failure.empty())
    throw BadInput("it seems damaged: the HDF5 library could not read it ({})", failure);
}

}  // namespace samebits
