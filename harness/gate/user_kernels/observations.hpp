// What the emulator saw while it ran a user's kernel, besides the output.
#pragma once

#include <cstddef>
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

  /// The places of the float atomics that were executed, as in "sum.cu:12".
  [[nodiscard]] std::set<std::string> float_atomics() const;

 private:
  std::map<const CompiledKernel*, std::vector<bool>> executed_;
};

/// "3-5, 9".
std::string line_ranges(const std::set<unsigned>& lines);

/// Whether a launch stored to each byte of an output. It is known only if races were looked for.
using StoredBytes = std::optional<std::vector<bool>>;

/// Those of the buffer at `address`, which has `size` bytes.
std::vector<bool> stored_bytes(const LaunchReport& report, std::uint64_t address, std::size_t size);

/// Whether each element was stored to, wholly or in part.
std::vector<bool> stored_elements(const std::vector<bool>& bytes, DType dtype);

struct Observations {
  // These are of the first launch and its reruns.
  Coverage coverage;
  std::set<std::string> float_atomics;  ///< on a GPU, all that the kernel has

  // These are of the first launch.
  std::string printed;
  StoredBytes stored;
  std::uint64_t unstored_elements = 0;  ///< of the output, as far as that is known

  /// The places at which a GPU may round otherwise than the emulator did, as in "sum.cu:12".
  std::vector<std::string> unsure;

  /// The places of matrix products whose rule no recording from a GPU confirms.
  std::vector<std::string> inferred;
};

}  // namespace samebits
