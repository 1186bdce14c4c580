// What the emulator saw while it ran a user's kernel, besides the output.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "harness/core/launch_report.hpp"
#include "harness/gate/user_kernels/source.hpp"

namespace samebits {

/// Which statements some launches have executed. The kernels must outlive it.
class Coverage {
 public:
  void add(const CompiledKernel& kernel, const std::vector<bool>& executed);
  void add(const Coverage& other);

  /// By file, the lines that have code in these kernels, none of which was executed. A kernel
  /// without line information gives lines of its PTX.
  [[nodiscard]] std::map<std::string, std::set<unsigned>> unexecuted_lines() const;

 private:
  std::map<const CompiledKernel*, std::vector<bool>> executed_;
};

/// "3-5, 9".
std::string line_ranges(const std::set<unsigned>& lines);

/// How many elements of the buffer at `address` the launch stored to, wholly or in part.
std::uint64_t stored_elements(const LaunchReport& report, std::uint64_t address, DType dtype);

struct Observations {
  Coverage coverage;  ///< of the first launch and its reruns

  // These are of the first launch.
  std::string printed;
  std::optional<std::uint64_t> stored;  ///< elements of the output; known if races were looked for

  /// The places at which a GPU may round otherwise than the emulator did, as in "sum.cu:12".
  std::vector<std::string> unsure;

  /// The places of matrix products whose rule no recording from a GPU confirms.
  std::vector<std::string> inferred;
};

}  // namespace samebits
