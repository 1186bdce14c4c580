// A generator's round trip across GPUs: one draws and saves, and another resumes, each at its own
// cap and in its own process.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "harness/hardware/audit/workload.hpp"

namespace samebits {

/// Part of the suite digest. Raise it when the calls here change.
inline constexpr int state_transfer_revision = 1;

/// The first segment of the resuming cases' names.
inline constexpr std::string_view state_transfer_op = "state";

struct StateTransfer {
  std::string uuid;
  std::int64_t cap = 0;
  std::string states;  ///< from draw_and_save()
};

/// Returns the state after a draw, saved in every format, as printable text.
std::string draw_and_save(const Backend& backend, std::int64_t cap);

/// The cases that resume a saved state: one for each format.
std::vector<Case> resuming_cases(std::int64_t cap);

/// Starts the resuming cases from the saved states. Their answers start from where the reference
/// says that the other GPU should have stopped.
void resume(std::span<AuditCase> audit_cases, const StateTransfer& transfer);

}  // namespace samebits
