// sin.approx and cos.approx for a whole warp at once, since `normal` spends most of its time in
// them. This is the reference's model without its branches.
#include "harness/emulator/isa/fast/loops.hpp"
#include "reference/sfu_tables.hpp"

namespace samebits::emulator {
namespace {

/// Rounds toward zero, as the unit rounds.
float truncated(double value) {
  constexpr std::uint64_t beyond_f32 = (std::uint64_t{1} << 29) - 1;
  return static_cast<float>(
      std::bit_cast<double>(std::bit_cast<std::uint64_t>(value) & ~beyond_f32));
}

template <bool IsCosine>
struct SineLoop {
  static void run(Warp& warp, const Instruction& instruction) {
    const Lanes<std::uint32_t> angles = warp.narrow(instruction.operands[1]);
    // From 2^-100 to 256, nothing is subnormal and the phase fits 31 bits.
    std::uint32_t unusual = 0;
    for (const std::uint32_t angle : angles)
      unusual |= (angle & 0x7FFFFFFF) - 0x0D800000 >= 0x36000000 ? 1 : 0;
    if (unusual != 0) {
      run_lanewise(warp, instruction);
      return;
    }

    Lanes<std::uint32_t> phases;
    Lanes<std::uint32_t> fractions;
    for (unsigned lane = 0; lane < warp_size; ++lane) {
      const double magnitude = std::bit_cast<float>(angles[lane] & 0x7FFFFFFF);
      phases[lane] = static_cast<std::uint32_t>(
                         static_cast<std::int32_t>(truncated(magnitude * 0x1.45F306p22))) +
                     (IsCosine ? 1 << 23 : 0);
      fractions[lane] = (phases[lane] ^ (0 - ((phases[lane] >> 23) & 1))) & 0x7FFFFF;
    }
    std::array<Lanes<std::int32_t>, 3> rows;
    for (unsigned lane = 0; lane < warp_size; ++lane) {
      const auto& [constant, linear, quadratic] = reference::sfu::sine_rows[fractions[lane] >> 17];
      rows[0][lane] = constant;
      rows[1][lane] = linear;
      rows[2][lane] = quadratic;
    }
    Lanes<std::uint32_t>& results = warp.narrow(instruction.operands[0]);
    for (unsigned lane = 0; lane < warp_size; ++lane) {
      const auto d = static_cast<std::int32_t>(fractions[lane] & 0x1FFFF);
      std::int32_t square = 0;
#pragma GCC unroll 15
      for (int bit = 2; bit < 17; ++bit) square += (d >> (18 - bit)) & -((d >> bit) & 1);
      const double sum = (rows[0][lane] * 0x1p11) + (static_cast<double>(rows[1][lane]) * d) +
                         (rows[2][lane] * (square >> 1));
      const std::uint32_t sign = ((phases[lane] << 7) ^ (IsCosine ? 0 : angles[lane])) & 0x80000000;
      results[lane] = std::bit_cast<std::uint32_t>(truncated(sum * 0x1p-37)) ^ sign;
    }
  }
};

}  // namespace

void speed_up_sine(InstructionSet& set) {
  set.speed_up({"sin", "approx|approx.ftz", "f32"}, for_each_processor<SineLoop<false>>());
  set.speed_up({"cos", "approx|approx.ftz", "f32"}, for_each_processor<SineLoop<true>>());
}

}  // namespace samebits::emulator
