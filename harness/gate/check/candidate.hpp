#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "harness/compute/backends/backend.hpp"
#include "harness/gate/check/verdict.hpp"
#include "harness/gate/golden/golden_set.hpp"
#include "harness/gate/ports/port.hpp"

namespace samebits {

/// What the gate puts on trial: one of our backends, or a port. It refers to either.
class Candidate {
 public:
  explicit Candidate(const Backend& backend) : backend_(&backend) {}
  explicit Candidate(Port& port) : port_(&port) {}

  [[nodiscard]] bool is_port() const { return port_ != nullptr; }
  [[nodiscard]] std::string_view name() const;
  [[nodiscard]] std::string description() const;

  /// Null unless samebits itself launches the kernels.
  [[nodiscard]] Device* device() const { return is_port() ? nullptr : backend_->device(); }
  [[nodiscard]] bool is_hardware() const { return !is_port() && backend_->is_hardware(); }

  /// Those that choose it for `samebits check`. None if no command can.
  [[nodiscard]] std::vector<std::string> flags() const;

  [[nodiscard]] Verdict judge(const Case& test, const GoldenSet& goldens) const;

 private:
  const Backend* backend_ = nullptr;
  Port* port_ = nullptr;
};

}  // namespace samebits
