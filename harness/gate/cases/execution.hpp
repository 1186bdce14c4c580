#pragma once

#include <memory>

#include "harness/compute/backends/backend.hpp"
#include "harness/gate/cases/case.hpp"

namespace samebits {

/// A window of a call's output, and what became of the generator.
struct Outcome {
  std::shared_ptr<const Plan> plan;
  State before;
  State after;
  Window window;
  Bytes bytes;
};

/// One case under way on one backend. Throws BadInput if the case is refused.
class Execution {
 public:
  /// Draws the earlier calls.
  Execution(const Case& test, const Backend& backend);

  [[nodiscard]] Generator& generator() { return generator_; }
  [[nodiscard]] const Plan& plan() const { return *plan_; }

  /// Makes the case's own call, and computes its slice.
  Outcome call(Generator& generator) const;

  [[nodiscard]] Bytes compute(State start, Window window) const;

 private:
  const Backend& backend_;
  Generator generator_;
  std::shared_ptr<const Plan> plan_;
  Window window_;
};

/// Whether the backend has a kernel for every call of the case.
bool covers(const Backend& backend, const Case& test);

/// For a round trip, this is the outcome from the restored generator. Throws KernelFault if that
/// differs from what the original generator went on to draw.
Outcome run_case(const Case& test, const Backend& backend);

}  // namespace samebits
