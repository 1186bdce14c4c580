#include "harness/frontends/cli/version.hpp"

#include "harness/core/format.hpp"
#include "harness/gate/golden/golden.hpp"

namespace samebits::cli {

std::string version_text() {
  return formatted("samebits {}\ngolden format {}\nkernels: {}", SAMEBITS_VERSION,
                   golden_format_version, SAMEBITS_KERNEL_TARGETS);
}

}  // namespace samebits::cli
