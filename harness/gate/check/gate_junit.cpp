#include "harness/core/format.hpp"
#include "harness/core/text.hpp"
#include "harness/gate/check/gate_report.hpp"
#include "harness/gate/check/kernel_report.hpp"
#include "harness/gate/check/program_case.hpp"

namespace samebits {
namespace {

JunitCase junit_case(const GateRun& run, const Verdict& verdict) {
  const Case& test = *verdict.test;
  JunitCase entry{
      .group = std::string(test.subject()), .name = test.name, .seconds = verdict.seconds};
  if (verdict.status == Status::skipped || verdict.status == Status::waived) {
    entry.result = verdict.could_not_run ? JunitCase::Result::error : JunitCase::Result::skipped;
    entry.message = (verdict.status == Status::waived ? "waived: " : "") + verdict.reason;
  } else if (verdict.failure) {
    entry.result = JunitCase::Result::failure;
    entry.type = name_of(verdict.failure->odd_one_out);
    entry.message = verdict.failure->problem;
    entry.details = failure_details(run, test, *verdict.failure);
  }
  return entry;
}

}  // namespace

JunitSuite gate_junit(const GateRun& run) {
  const Gate& gate = run.gate;
  JunitSuite suite{.seconds = gate.seconds(),
                   .properties = {{"backend", run.implementation.description},
                                  {"hardware", formatted("{}", run.implementation.is_hardware())},
                                  {"tier", std::string(name_of(gate.selection().tier))},
                                  {"complete", formatted("{}", gate.is_complete())}}};
  for (const Verdict& verdict : gate.verdicts()) {
    suite.cases.push_back(junit_case(run, verdict));
    for (const Leniency leniency : verdict.leniencies) {
      if (verdict.status != Status::passed) break;
      suite.remarks += formatted("within the rule {}: {}\n", name_of(leniency), verdict.test->name);
    }
    if (verdict.passed_despite_waiver())
      suite.remarks += "passed despite a waiver: " + verdict.test->name + '\n';
  }
  suite.remarks += kernel_remarks(gate.verdicts()) + program_remarks(gate.verdicts());
  if (gate.is_complete() && gate.count(Status::failed) == 0 && gate.compared_elements() == 0) {
    suite.cases.push_back({.group = "gate",
                           .name = "an element was compared",
                           .result = JunitCase::Result::error,
                           .type = "nothing-checked",
                           .message = gate.why_inconclusive()});
  }
  if (gate.is_complete()) return suite;
  suite.cases.push_back({.group = "gate",
                         .name = "every selected case ran",
                         .result = JunitCase::Result::error,
                         .type = "incomplete",
                         .message = formatted("{}; {} of {} ran", gate.why_incomplete(),
                                              grouped(gate.verdicts().size()),
                                              counted(gate.cases().size(), "case"))});
  return suite;
}

}  // namespace samebits
