// Loops for f16 and bf16, and for their pairs. They compute in f32, whose significand is more than
// twice as long, so rounding a sum or a product a second time gives the correctly rounded result.
#include <cmath>

#include "harness/emulator/isa/fast/loops.hpp"
#include "reference/floats.hpp"

namespace samebits::emulator {
namespace {

/// Drops the low bits, rounding to nearest even.
uint32_t round_off(uint32_t value, unsigned count) {
  return (value + (1U << (count - 1)) - 1 + ((value >> count) & 1)) >> count;
}

// Each `widen` reads the low half of a word. These have no branches, unlike the reference's.

struct F16 {
  static constexpr std::string_view name = "f16";
  static constexpr std::string_view pair_name = "f16x2";

  static float widen(uint32_t word) {
    const auto magnitude = static_cast<int32_t>(word & 0x7FFF);
    const int32_t normal = (magnitude << 13) + ((magnitude >= 0x7C00 ? 255 - 31 : 127 - 15) << 23);
    const auto subnormal = std::bit_cast<int32_t>(static_cast<float>(magnitude) * 0x1p-24F);
    const auto bits = static_cast<uint32_t>(magnitude < 0x400 ? subnormal : normal);
    return std::bit_cast<float>(bits | ((word & 0x8000) << 16));
  }

  static uint32_t narrow(float value) {
    const auto bits = std::bit_cast<uint32_t>(value);
    const auto magnitude = static_cast<int32_t>(bits & 0x7FFFFFFF);
    // Adding 0.5 rounds to a multiple of 2^-24, the smallest subnormal.
    const uint32_t subnormal = std::bit_cast<uint32_t>(std::fabs(value) + 0.5F) - 0x3F000000;
    const uint32_t normal = round_off(static_cast<uint32_t>(magnitude) - ((127U - 15) << 23), 13);
    uint32_t result = magnitude < 0x38800000 ? subnormal : normal;  // 2^-14
    result = magnitude >= 0x47800000 ? 0x7C00 : result;             // 2^16
    return magnitude > 0x7F800000 ? 0x7FFF : result | ((bits >> 16) & 0x8000);
  }
};

struct BF16 {
  static constexpr std::string_view name = "bf16";
  static constexpr std::string_view pair_name = "bf16x2";

  static float widen(uint32_t word) { return std::bit_cast<float>(word << 16); }

  static uint32_t narrow(float value) {
    return std::isnan(value) ? 0x7FFF : round_off(std::bit_cast<uint32_t>(value), 16);
  }
};

/// a * b + c, rounded to odd: an inexact result becomes the neighbour whose last bit is 1, which a
/// second rounding never takes for a tie. In f64 the product is exact, and Knuth's TwoSum gives the
/// error of the sum.
float fma_to_odd(float a, float b, float c) {
  const double product = double{a} * b;
  const double sum = product + c;
  const double addend = sum - product;
  const double error = (product - (sum - addend)) + (c - addend);
  const auto nearest = static_cast<float>(sum);
  const double excess = ((sum - nearest) + error) * std::copysign(1.0, sum);  // in magnitude
  const auto step = static_cast<int32_t>(excess > 0 ? 1.0 : (excess < 0 ? -1.0 : 0.0));
  const auto bits = std::bit_cast<uint32_t>(nearest);
  return std::bit_cast<float>(bits % 2 == 0 ? bits + static_cast<uint32_t>(step) : bits);
}

template <class Type, class... Words, class Operation>
void speed_up_halves_and_pairs(InstructionSet& set, std::string_view heads, Operation /*unused*/) {
  const auto single = [](Words... words) {
    return Type::narrow(Operation{}(Type::widen(words)...));
  };
  using Single = decltype(single);
  set.speed_up({heads, Type::name}, vectorized(single));
  set.speed_up({heads, Type::pair_name}, vectorized([](Words... words) {
                 return Single{}(words...) | (Single{}((words >> 16)...) << 16);
               }));
}

template <class Type>
void speed_up_half_type(InstructionSet& set) {
  using Word = uint32_t;
  speed_up_halves_and_pairs<Type, Word, Word>(set, "add|add.rn",
                                              [](float a, float b) { return a + b; });
  speed_up_halves_and_pairs<Type, Word, Word>(set, "sub|sub.rn",
                                              [](float a, float b) { return a - b; });
  speed_up_halves_and_pairs<Type, Word, Word>(set, "mul|mul.rn",
                                              [](float a, float b) { return a * b; });
  speed_up_halves_and_pairs<Type, Word, Word, Word>(
      set, "fma.rn", [](float a, float b, float c) { return fma_to_odd(a, b, c); });
  set.speed_up({"cvt.rn", Type::name, "f32"}, vectorized([](float a) { return Type::narrow(a); }));
  set.speed_up({"cvt.rn", Type::pair_name, "f32"}, vectorized([](float a, float b) {
                 return Type::narrow(a) << 16 | Type::narrow(b);
               }));
}

}  // namespace

void speed_up_halves(InstructionSet& set) {
  speed_up_half_type<F16>(set);
  speed_up_half_type<BF16>(set);
  set.speed_up({"cvt|cvt.ftz", "f32.f16"},
               vectorized([](uint32_t a) { return reference::settled(F16::widen(a)); }));
  set.speed_up({"cvt.f32.bf16"}, vectorized([](uint32_t a) { return a << 16; }));
}

}  // namespace samebits::emulator
