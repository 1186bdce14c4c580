// The two loops that Philox and branches spend most time in, and that compilers vectorise badly.
#include "harness/emulator/isa/fast/loops.hpp"

#ifdef SAMEBITS_EMULATOR_AVX2
#include <immintrin.h>
#endif

namespace samebits::emulator {
namespace {

#ifdef SAMEBITS_EMULATOR_AVX2

constexpr unsigned vector_lanes = 8;

__m256i* vectors_of(Warp& warp, Register which) {
  return reinterpret_cast<__m256i*>(warp.narrow(which).data());
}

[[gnu::target("avx2")]] void read_guard_with_avx2(Warp& warp, const Instruction& instruction) {
  const __m256i* const truths = vectors_of(warp, instruction.guard);
  LaneMask set = 0;
#pragma GCC unroll 4
  for (unsigned i = 0; i < warp_size / vector_lanes; ++i) {
    const int signs = _mm256_movemask_ps(_mm256_castsi256_ps(_mm256_slli_epi32(truths[i], 31)));
    set |= static_cast<LaneMask>(signs) << (i * vector_lanes);
  }
  warp.active = set;
}

[[gnu::target("avx2")]] void multiply_high_with_avx2(Warp& warp, const Instruction& instruction) {
  const __m256i* const a = vectors_of(warp, instruction.operands[1]);
  const __m256i* const b = vectors_of(warp, instruction.operands[2]);
  __m256i* const result = vectors_of(warp, instruction.operands[0]);
#pragma GCC unroll 4
  for (unsigned i = 0; i < warp_size / vector_lanes; ++i) {
    const __m256i even = _mm256_mul_epu32(a[i], b[i]);
    const __m256i odd = _mm256_mul_epu32(_mm256_srli_epi64(a[i], 32), _mm256_srli_epi64(b[i], 32));
    result[i] = _mm256_blend_epi32(_mm256_srli_epi64(even, 32), odd, 0b10101010);
  }
}

#endif

}  // namespace

void speed_up_with_intrinsics(InstructionSet& set) {
  // NOLINTNEXTLINE(misc-const-correctness): a build for AVX2 changes it
  FastVersions multiply_high = portable([](std::uint32_t a, std::uint32_t b) {
    return static_cast<std::uint32_t>((std::uint64_t{a} * b) >> 32);
  });
#ifdef SAMEBITS_EMULATOR_AVX2
  multiply_high.avx2 = multiply_high_with_avx2;
  set.speed_up({"@"}, {.avx2 = read_guard_with_avx2}, MicroOp::read_guard);
#endif
  set.speed_up({"mul.hi.u32"}, multiply_high);
}

}  // namespace samebits::emulator
