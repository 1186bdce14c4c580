// One trace to which all the threads and processes of a run add their steps. A small file in the
// run's folder holds the lock and the counts. Neither file stays open, since a program may fork, or
// close descriptors that it does not know.
#pragma once

#include <cstdint>
#include <functional>
#include <utility>

#include "harness/core/files.hpp"
#include "harness/files/traces/trace.hpp"

namespace samebits {

/// Every method throws CannotRun if the trace cannot be written, and from then on in every process.
class SharedTrace {
 public:
  SharedTrace(const Path& folder, Path trace)
      : counts_(folder / "counts"), trace_(std::move(trace)) {}

  void begin(const TraceFacts& about) const;

  /// Gives the step its number and its thread.
  void add(TraceStep& step) const;

  void end() const;

 private:
  struct Counts;
  void append(const std::function<std::string(Counts&)>& make_line) const;

  Path counts_;
  Path trace_;
};

}  // namespace samebits
