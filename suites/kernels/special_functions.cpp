// Holds the vector sine, cosine, logarithms and reciprocal estimate to the reference on every input
// that a sampler can give them, in each instruction set that this processor has.
#include <algorithm>
#include <atomic>
#include <bit>
#include <cmath>
#include <cstdio>
#include <functional>
#include <string>

#include "harness/core/parallel.hpp"
#include "kernels/simd/kernels.hpp"
#include "reference/variates.hpp"

namespace samebits {
namespace {

using simd::Function;

/// The inputs are input(0) to input(count - 1).
struct Domain {
  std::uint64_t count;
  std::function<std::uint32_t(std::uint64_t)> input;
};

std::uint32_t bits_of(float x) { return std::bit_cast<std::uint32_t>(x); }

Domain patterns_between(std::uint32_t first, std::uint32_t last) {
  return {last - first + 1, [=](std::uint64_t i) { return static_cast<std::uint32_t>(first + i); }};
}

/// What `make` gives for each f32 that a word can round to: the whole numbers up to 2^24, and every
/// f32 from there to 2^32.
template <class Make>
Domain made_from_words(Make make) {
  constexpr std::uint32_t exact = 1 << 24;
  return {exact + bits_of(0x1p32F) - bits_of(exact) + 1, [=](std::uint64_t i) {
            const auto beyond = static_cast<std::uint32_t>(bits_of(exact) + i - exact);
            return bits_of(make(i < exact ? static_cast<float>(i) : std::bit_cast<float>(beyond)));
          }};
}

template <float (*Reference)(float)>
std::uint32_t on_bits(std::uint32_t bits) {
  return bits_of(Reference(std::bit_cast<float>(bits)));
}

std::uint32_t reciprocal_on_high_words(std::uint32_t high) {
  const double estimate =
      reference::sfu::reciprocal64(std::bit_cast<double>(std::uint64_t{high} << 32));
  return reference::high_half(std::bit_cast<std::uint64_t>(estimate));
}

bool holds(const char* name, Function function, std::uint32_t (*wanted_for)(std::uint32_t),
           const Domain& domain) {
  std::atomic<std::uint64_t> wrong = 0;
  parallel_for((domain.count / simd::row_length) + 1, [&](std::uint64_t row, unsigned) {
    simd::Row in;
    simd::Row wanted;
    simd::Row got;
    for (unsigned i = 0; i < simd::row_length; ++i) {
      in.words[i] = domain.input(std::min((row * simd::row_length) + i, domain.count - 1));
      wanted.words[i] = wanted_for(in.words[i]);
    }
    for (const auto& [set, kernels] : simd::instruction_sets()) {
      if (kernels == nullptr) continue;
      kernels->apply(function, in, got);
      if (got.words == wanted.words) continue;
      for (unsigned i = 0; i < simd::row_length; ++i) {
        if (got.words[i] == wanted.words[i] || ++wrong > 5) continue;
        std::printf("%s of 0x%08X is 0x%08X in %s, and 0x%08X in the reference\n", name,
                    in.words[i], got.words[i], std::string(set).c_str(), wanted.words[i]);
      }
    }
  });
  std::printf("%s: %lu inputs, %lu wrong\n", name, domain.count, wrong.load());
  return wrong == 0;
}

bool all_hold() {
  using reference::device_math::fast_log;
  using reference::device_math::log;
  for (const auto& [set, kernels] : simd::instruction_sets())
    std::printf("%s: %s\n", std::string(set).c_str(),
                kernels != nullptr ? "tested" : "not on this processor");

  constexpr float step = reference::f32_from_bits(0x30C90FDB);  // 2 pi / 2^32
  const Domain angles = made_from_words([](float word) { return std::fma(word, step, step / 2); });
  // exponential discards the logarithm of a draw of 1.
  const Domain units_below_one = made_from_words(
      [](float word) { return std::min(std::fma(word, 0x1p-32F, 0x1p-33F), 0x1.FFFFFEp-1F); });
  // Besides f32 draws, log gets f64 draws rounded to f32, from Paddle's exponential. Those reach
  // every f32 from 2^-30 up. Below that, draws of both kinds are multiples of 2^-54.
  const Domain large_units = patterns_between(bits_of(0x1p-30F), bits_of(1));
  const Domain small_units{
      1 << 24, [](std::uint64_t i) { return bits_of(static_cast<float>(i + 1) * 0x1p-54F); }};
  // The f64 logarithm takes the reciprocal of a number between 1 and 4.
  const Domain high_words = patterns_between(0x3FF00000, 0x400FFFFF);

  const std::array results{
      holds("sine", Function::sine, on_bits<reference::sfu::sin>, angles),
      holds("cosine", Function::cosine, on_bits<reference::sfu::cos>, angles),
      holds("log", Function::log, on_bits<log>, large_units),
      holds("log below 2^-30", Function::log, on_bits<log>, small_units),
      holds("fast log", Function::fast_log, on_bits<fast_log>, units_below_one),
      holds("f64 reciprocal", Function::reciprocal64, reciprocal_on_high_words, high_words)};
  return std::ranges::count(results, false) == 0;
}

}  // namespace
}  // namespace samebits

int main() { return samebits::all_hold() ? 0 : 1; }
