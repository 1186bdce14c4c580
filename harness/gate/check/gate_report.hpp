// The gate's result as text, JSON and JUnit.
#pragma once

#include <string>

#include "harness/core/output/junit.hpp"
#include "harness/core/output/report.hpp"
#include "harness/core/output/terminal.hpp"
#include "harness/gate/check/dump.hpp"
#include "harness/gate/check/gate.hpp"

namespace samebits {

/// A gate that has run.
struct GateRun {
  const Gate& gate;
  const ImplementationInfo& implementation;
  std::string program = "samebits";  ///< as the user called it
  bool exact = false;
  const Dump* dump = nullptr;
};

Report gate_report(const GateRun& run, Palette palette = {});

/// A run that is incomplete or compared nothing has one more test case, in error, so that no reader
/// takes it for green.
JunitSuite gate_junit(const GateRun& run);

/// The problem, the first wrong elements and the command that reruns the case, a line each.
std::string failure_details(const GateRun& run, const Case& test, const Failure& failure);

/// Returns JSON's null if there is no device.
Json device_json(const Device* device);

}  // namespace samebits
