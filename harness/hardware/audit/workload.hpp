// The cases of an audit, with their right answers.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "harness/gate/cases/suite.hpp"
#include "harness/gate/golden/golden_set.hpp"
#include "harness/gate/cases/execution.hpp"

namespace samebits {

struct AuditCase {
  Case test;
  Answer answer;
  State right_state;  ///< where the case should start; `test` has the state that a GPU handed over

  /// The first segment of the name.
  [[nodiscard]] std::string_view op() const;

  /// The most GPU memory that a run holds.
  [[nodiscard]] std::uint64_t memory() const;

  [[nodiscard]] Outcome right_outcome() const;
};

class Workload {
 public:
  /// Without paths, the built-in audit suite. Throws BadInput.
  explicit Workload(std::span<const Path> suites, std::vector<std::string> filters = {});

  /// Equal for two audits only if they ask the same and expect the same.
  [[nodiscard]] const std::string& digest() const { return digest_; }

  /// The suite at its own caps and at `native_cap`, then the cases that resume a generator, whose
  /// answers await resume(). Throws CannotRun if a filter selects nothing.
  [[nodiscard]] std::vector<AuditCase> cases_for(std::int64_t native_cap) const;

 private:
  [[nodiscard]] std::vector<Case> cases_at(std::span<const std::int64_t> caps) const;

  /// The digests inside the executable do not depend on this machine's CPU, so they come first.
  [[nodiscard]] std::vector<AuditCase> answered(std::span<const Case> cases) const;

  std::vector<Suite> suites_;
  std::vector<std::string> filters_;
  GoldenSet goldens_ = GoldenSet::built_in();
  std::string digest_;
};

}  // namespace samebits
