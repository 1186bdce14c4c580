#include "harness/gate/check/candidate.hpp"

#include "harness/core/format.hpp"
#include "harness/gate/check/judge.hpp"
#include "harness/gate/check/port_judge.hpp"
#include "harness/gate/check/trial_judge.hpp"

namespace samebits {

std::string_view Candidate::name() const {
  return is_port() ? std::string_view(port_->info().kind) : backend_->name();
}

std::string Candidate::description() const {
  return is_port() ? formatted("{} ({})", name(), port_->info().description)
                   : backend_->description();
}

std::vector<std::string> Candidate::flags() const {
  if (is_port()) return port_->info().flags;
  return {"--backend", std::string(name())};
}

Verdict Candidate::judge(const Case& test, const GoldenSet& goldens) const {
  if (is_port()) return samebits::judge(test, *port_, goldens);
  return test.trial ? judge_trial(test, *backend_, goldens)
                    : samebits::judge(test, *backend_, goldens);
}

}  // namespace samebits
