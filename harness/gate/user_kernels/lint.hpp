// Finds what makes a kernel's bits depend on the compiler or the device.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "harness/gate/user_kernels/source.hpp"

namespace samebits {

struct LintRule {
  std::string_view name;
  bool is_note;
  std::string_view problem;
  std::string_view fix;
};

inline constexpr LintRule fusable_rule{
    "fusable", false, "ptxas may fuse this with the multiply before it, and round once for both",
    "write fmaf() or __hfma() to fuse them, or __fmul_rn(), __fadd_rn() and their like to keep "
    "them apart"};
inline constexpr LintRule float_atomic_rule{
    "float-atomic", false, "the rounding of this sum depends on the order in which threads arrive",
    "write partial sums and add them in a fixed order, or add integers"};
inline constexpr LintRule device_id_rule{
    "device-id", false, "this value differs between GPUs, and between runs",
    "derive it from blockIdx and threadIdx, or pass it as an argument"};
inline constexpr LintRule approx_rule{
    "approx", true, "this is approximate, so other vendors' hardware gives other bits",
    "where that matters, compute it from operations that IEEE 754 defines, and avoid "
    "--use_fast_math"};
inline constexpr LintRule unsure_fusion_rule{
    "unsure-fusion", true, "ptxas may fuse or fold this otherwise than the emulator does",
    "write fmaf() or __fadd_rn() in place of a sum, or an exact function in place of an "
    "approximate one"};
inline constexpr LintRule inferred_product_rule{
    "inferred-product", true, "no recording from a GPU confirms the emulator's bits for this",
    "run `samebits isa '*mma*'` on such a GPU, to compare its matrix units with the emulator's"};

struct LintFinding {
  const LintRule* rule;
  std::string kernel;
  std::string instruction;
  std::string file;  ///< the file that the user named, if that is PTX or has no line information
  unsigned line;
  emulator::SourceLine source;
  std::string_view problem;  ///< the rule's, unless more is known about this place
  unsigned product_line;     ///< as in LintSite
};

/// What the emulator lacks for one kernel.
struct KernelSupport {
  /// All the statements that have one instruction and one problem, and the place of the first.
  struct Gap {
    std::string instruction;  ///< empty if the problem is with the kernel as a whole
    std::string problem;
    std::string file;
    unsigned line;
    std::size_t statements;
  };

  std::string entry;
  std::vector<Gap> unsupported;
};

/// The lines at which the kernel breaks the rule, as in "sum.cu:12". They are lines of the source
/// wherever the PTX names them. `architecture` is as in LaunchConfig.
std::vector<std::string> places_breaking(const LintRule& rule, const CompiledKernel& kernel,
                                         unsigned architecture = 0);

/// Likewise, the lines of the float atomics that were `executed`, which is as in LaunchReport.
std::vector<std::string> executed_float_atomics(const CompiledKernel& kernel,
                                                const std::vector<bool>& executed);

/// Lints every kernel and function. The findings are sorted by file and line, with one for each
/// rule that a line breaks. Throws CannotRun if there is no code, and BadInput if some cannot be
/// read.
std::vector<LintFinding> lint_file(const KernelSource& source);

/// One for each kernel, in the order of the PTX.
std::vector<KernelSupport> emulator_support(const KernelSource& source);

}  // namespace samebits
