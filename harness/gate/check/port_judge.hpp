#pragma once

#include "harness/gate/check/verdict.hpp"
#include "harness/gate/golden/golden_set.hpp"
#include "harness/gate/ports/port.hpp"

namespace samebits {

/// Holds a port to the reference, within the named rules, and the reference to any golden.
Verdict judge(const Case& test, Port& port, const GoldenSet& goldens);

/// The same, once the port has answered. Throws KernelFault for another dtype or shape.
Verdict judge_reply(const Case& test, const Request& request, const Reply& reply,
                    const PortInfo& port, const GoldenSet& goldens);

}  // namespace samebits
