// Under the Spectre mitigations of many virtual machines, an indirect call is predicted to go where
// it went last time. From a single call site nearly every instruction would be mispredicted, which
// costs more than running it. So each stretch of a kernel gets call sites of its own.
#include "harness/emulator/exec/dispatch.hpp"

#include <array>
#include <utility>

namespace samebits::emulator {
namespace {

constexpr unsigned sites_per_copy = 16;
constexpr unsigned copies = 256;

template <unsigned Copy>
void run_stretch(Warp& warp, const Instruction* code, std::uint32_t& pc, std::uint32_t end) {
  asm("" : : "i"(Copy));  // keeps the compiler from merging the copies
  const Instruction* const first = code + pc;
  const std::uint32_t count = end - pc;
#pragma GCC unroll 16
  for (unsigned site = 0; site < sites_per_copy; ++site) {
    first[site].run(warp, first[site]);
    ++pc;
    if (site + 1 == count) return;
  }
}

constexpr auto stretch_runners = []<unsigned... Copy>(std::integer_sequence<unsigned, Copy...>) {
  return std::array{&run_stretch<Copy>...};
}(std::make_integer_sequence<unsigned, copies>());

}  // namespace

void run_straight(Warp& warp, const Instruction* code, std::uint32_t& pc, std::uint32_t end) {
  while (pc != end) stretch_runners[pc % copies](warp, code, pc, end);
}

}  // namespace samebits::emulator
