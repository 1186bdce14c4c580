#include "harness/explain/diagnose/causes.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <cmath>
#include <numeric>
#include <string>

#include "harness/core/text.hpp"

namespace samebits {
namespace {

/// In so few elements, two ordinary numbers differ in one bit or are zero too often to mean
/// anything.
constexpr std::uint64_t max_patternless_elements = 4;

/// The number of pairs that are fewer than 2^bits ulp apart.
std::uint64_t pairs_within(const Differences& found, std::size_t bits) {
  const auto close = std::span(found.by_ulp).first(bits + 1);
  return std::reduce(close.begin(), close.end());
}

/// Adam keeps its step in an f32 tensor, so a counter is known by whole values, not by its dtype.
bool is_whole(std::uint64_t bits, DType dtype) {
  if (!is_floating(dtype)) return dtype != DType::boolean;
  const double value = real_value(bits, dtype);
  return std::isfinite(value) && value == std::trunc(value);
}

/// Every large float is whole, so being whole is evidence only where the dtype can count by ones.
bool is_exact_count(std::uint64_t bits, DType dtype) {
  return is_whole(bits, dtype) &&
         (!is_floating(dtype) ||
          std::fabs(real_value(bits, dtype)) <= std::ldexp(1.0, significand_bits_of(dtype)));
}

/// Whether both values of each listed pair pass the test.
bool all_listed(const Differences& found, DType dtype, bool (*test)(std::uint64_t, DType)) {
  return std::ranges::all_of(found.first, [&](const WrongElement& pair) {
    return test(pair.got, dtype) && test(pair.wanted, dtype);
  });
}

/// Whether the key's last word is a counter's, as in "adam/step", "step_0" and "globalStep".
bool names_counter(std::string_view key) {
  constexpr auto names = std::to_array<std::string_view>(
      {"step", "steps", "count", "counts", "counter", "epoch", "iter", "iteration", "iterations",
       "tracked", "updates", "offset", "seed", "seen"});
  std::string word;
  for (unsigned char previous = 0; const char each : key) {
    const auto letter = static_cast<unsigned char>(each);
    if (std::isalpha(letter) != 0) {
      if (std::isalpha(previous) == 0 || (std::islower(previous) != 0 && std::isupper(letter) != 0))
        word.clear();
      word += each;
    }
    previous = letter;
  }
  return std::ranges::count(names, lowercase(word)) > 0;
}

/// Whether software often makes such a pair, although it differs in one bit: two counts, two round
/// sizes, two powers of two, or a scale and its half.
bool is_ordinary_pair(const WrongElement& pair, DType dtype) {
  if (!is_floating(dtype)) return (pair.got ^ pair.wanted) >> 16 == 0 || (pair.got & 0xFF) == 0;
  const double left = real_value(pair.got, dtype);
  const double right = real_value(pair.wanted, dtype);
  const auto is_power_of_two = [](double value) {
    int exponent = 0;
    return std::frexp(value, &exponent) == 0.5;
  };
  return (is_exact_count(pair.got, dtype) && is_exact_count(pair.wanted, dtype)) ||
         (is_power_of_two(left) && is_power_of_two(right)) || left == 2 * right ||
         right == 2 * left;
}

/// Any two bytes often differ in one bit by chance, so one-byte dtypes are left out.
bool looks_flipped(const Differences& found, DType dtype, std::uint64_t elements) {
  return found.single_bit == found.count && size_of(dtype) > 1 &&
         found.count <= std::max<std::uint64_t>(elements / 100, 4) &&
         !std::ranges::all_of(
             found.first, [&](const WrongElement& pair) { return is_ordinary_pair(pair, dtype); });
}

/// One side is all zeros and the other is one whole number throughout, as when counters are reset.
bool looks_reset(const Differences& found, DType dtype, std::uint64_t elements) {
  const auto& [left, right] = found.sole;
  return found.count == elements && !left.varies && !right.varies &&
         (left.bits == 0U || right.bits == 0U) && all_listed(found, dtype, is_exact_count);
}

/// Zero and -1 are common in ordinary data, and so is a repeated byte in a narrow dtype: 3.0 is
/// 0x4040 in bf16. Such values count only in runs.
bool looks_unwritten(const Differences& found, const SoleValue& side, DType dtype) {
  if (side.varies || !side.bits || dtype == DType::boolean) return false;
  const std::uint64_t bits = *side.bits;
  const auto repeats = [&](std::uint64_t byte) {
    return bits == bits_at(Bytes(size_of(dtype), static_cast<std::byte>(byte)), dtype, 0);
  };
  const bool is_nan = is_floating(dtype) && std::isnan(real_value(bits, dtype));
  const bool is_ordinary = !is_nan && (size_of(dtype) <= 2 || bits == 0 || repeats(0xFF));
  return (repeats(bits) || is_nan || bits == 0xDEADBEEF) &&
         (!is_ordinary || found.count >= (found.runs == 1 ? 4 : 8) * found.runs);
}

/// Sums that cancel are many ulp apart, but close on the scale of the largest value. Most pairs
/// must also be close in their own right, or one large value would excuse all the others.
bool looks_reordered(const Differences& found, DType dtype) {
  if (is_float8(dtype)) return false;
  const bool is_narrow = size_of(dtype) == 2;
  return 2 * pairs_within(found, is_narrow ? 4 : 10) >= found.count &&
         found.largest_gap <=
             std::ldexp(found.largest_value, (is_narrow ? 3 : 5) - significand_bits_of(dtype));
}

/// Arithmetic in a narrower type changes most elements, each by a small fraction. The widest type
/// that is narrower than f32 keeps 11 bits, and f32 keeps 24. Errors that cancel add a few.
bool looks_less_precise(const Differences& found, DType dtype, std::uint64_t elements) {
  if (size_of(dtype) < 4 || 4 * found.count < elements || found.count < 8) return false;
  const int bits = agreeing_bits(found, dtype);
  return bits >= 6 && bits <= (dtype == DType::f64 ? 28 : 15) &&
         found.largest_gap <= std::ldexp(found.largest_value, std::min(5 - bits, -4));
}

}  // namespace

int significand_bits_of(DType dtype) {
  if (is_float8(dtype)) return dtype == DType::e4m3 ? 4 : 3;
  return visit_floating(dtype, []<class T>() { return reference::significand_bits<T>; });
}

int agreeing_bits(const Differences& found, DType dtype) {
  std::size_t bits = 0;
  while (bits + 1 < found.by_ulp.size() && 2 * pairs_within(found, bits) < found.count) ++bits;
  return significand_bits_of(dtype) - static_cast<int>(bits);
}

std::string_view apparent_cause(const Differences& found, DType dtype, std::uint64_t elements,
                                std::string_view key) {
  if (found.count == 0) return "equal";
  if (found.by_ulp[0] + found.both_nan == found.count)
    return found.both_nan > 0 ? "nan-payload" : "signed-zero";
  const bool are_finite =
      is_floating(dtype) && found.one_nan == 0 && std::isfinite(found.largest_gap);
  if (names_counter(key) && all_listed(found, dtype, is_whole)) return "counter";
  if (are_finite && found.largest_ulp <= 2) return "rounding";
  if (elements == 1 && all_listed(found, dtype, is_exact_count)) return "counter";
  if (elements > max_patternless_elements) {
    if (looks_flipped(found, dtype, elements)) return "bit-flip";
    if (!looks_reset(found, dtype, elements) && (looks_unwritten(found, found.sole[0], dtype) ||
                                                 looks_unwritten(found, found.sole[1], dtype)))
      return "unwritten";
  }
  if (are_finite && looks_reordered(found, dtype)) return "rounding";
  return are_finite && looks_less_precise(found, dtype, elements) ? "precision" : "unknown";
}

}  // namespace samebits
