// PTX ISA, "Video Instructions", on whole operands: without selectors, merges or saturation. CUDA's
// intrinsics such as __vsadu4 become the SIMD ones, and older releases of CUB shift with vshr.
#include <algorithm>

#include "harness/core/format.hpp"
#include "harness/emulator/isa/instruction_set.hpp"

namespace samebits::emulator {
namespace {

using VideoOperation = __int128_t (*)(__int128_t, __int128_t);

/// Defines it alone, and with .add, which adds a third source.
void define_with_sum(InstructionSet& set, std::string_view head, OperandType first,
                     OperandType second, VideoOperation operation) {
  const Scalar scalar = [=](const Operands& x) {
    return static_cast<std::uint64_t>(operation(number_of(x[0], first), number_of(x[1], second))) +
           x[2];
  };
  const std::string types = formatted("{0}{0}{1}", integer_suffix(first), integer_suffix(second));
  set.define(formatted("{}{}", head, types), b32, {first, second}, scalar);
  set.define(formatted("{}.add{}", head, types), b32, {first, second, b32}, scalar);
}

void define_scalar_video(InstructionSet& set, OperandType type) {
  using N = __int128_t;
  const auto define = [&](std::string_view head, OperandType second, VideoOperation operation) {
    define_with_sum(set, head, type, second, operation);
  };
  define("vadd", type, [](N a, N b) { return a + b; });
  define("vsub", type, [](N a, N b) { return a - b; });
  define("vabsdiff", type, [](N a, N b) { return std::max(a, b) - std::min(a, b); });
  define("vmin", type, [](N a, N b) { return std::min(a, b); });
  define("vmax", type, [](N a, N b) { return std::max(a, b); });
  define("vshl.clamp", b32, [](N a, N b) { return a << std::min<N>(b, 32); });
  define("vshr.clamp", b32, [](N a, N b) { return a >> std::min<N>(b, 32); });
  define("vshl.wrap", b32, [](N a, N b) { return a << (b % 32); });
  define("vshr.wrap", b32, [](N a, N b) { return a >> (b % 32); });
}

void define_absolute_differences(InstructionSet& set, unsigned parts) {
  const unsigned width = 32 / parts;
  for (const bool adds : {false, true}) {
    const Scalar scalar = [=](const Operands& x) {
      std::uint64_t result = adds ? x[2] : 0;
      for (unsigned at = 0; at < 32; at += width) {
        const std::uint64_t a = (x[0] >> at) % (1U << width);
        const std::uint64_t b = (x[1] >> at) % (1U << width);
        result += (std::max(a, b) - std::min(a, b)) << (adds ? 0 : at);
      }
      return result;
    };
    set.define(formatted("vabsdiff{}{}.u32.u32.u32", parts, adds ? ".add" : ""), b32,
               {b32, b32, b32}, scalar);
  }
}

}  // namespace

void define_video(InstructionSet& set) {
  for (const OperandType type : {b32, s32}) define_scalar_video(set, type);
  for (const unsigned parts : {2U, 4U}) define_absolute_differences(set, parts);
}

}  // namespace samebits::emulator
