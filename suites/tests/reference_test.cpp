// Known answers that do not come from this project's code.
#include <cmath>
#include <limits>
#include <vector>

#include "harness/core/sha256.hpp"
#include "reference/layout.hpp"
#include "reference/max.hpp"
#include "reference/random.hpp"
#include "reference/range.hpp"
#include "reference/releases.hpp"
#include "reference/sfu.hpp"
#include "reference/uniform.hpp"
#include "suites/tests/support.hpp"

namespace samebits::reference {
namespace {

using testing::bits;

TEST_CASE("Philox gives the known answers that Random123 publishes") {
  CHECK(philox({0, 0, 0, 0}, {0, 0}) == Words{0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8});
  CHECK(philox({~0U, ~0U, ~0U, ~0U}, {~0U, ~0U}) ==
        Words{0x408F276D, 0x41C83B0E, 0xA20BC7C6, 0x6D5451FD});
  CHECK(philox({0x243F6A88, 0x85A308D3, 0x13198A2E, 0x03707344}, {0xA4093822, 0x299F31D0}) ==
        Words{0xD16CFE09, 0x94FDCCEB, 0x5001E420, 0x24126EA1});
}

TEST_CASE("A draw at an offset that starts no block spans two as it does in cuRAND") {
  CHECK(draw(0, position_at(1, 10)) == Words{0x357557CC, 0xA9B66DA0, 0x22686E8F, 0xA003A1DA});
}

TEST_CASE("The sine of a whole quadrant has the digest that an RTX 4070 gave") {
  // Captured by the nvdisasm-re project: MUFU.SIN(r / 2^25) for r from 0 to 2^23.
  std::vector<float> quadrant((1 << 23) + 1);
  for (std::size_t r = 0; r < quadrant.size(); ++r) {
    quadrant[r] = sfu::sin_turns(static_cast<float>(r) * 0x1p-25F);
  }
  CHECK(sha256(std::as_bytes(std::span(quadrant))) ==
        "1beb8582724d4e7a0454f717d665968ad8e25a54920b0f5caec8b80c5552a051");
}

TEST_CASE("The logarithm gives the exponentials that an RTX 3090 drew") {
  // torch.Tensor.exponential_ with seed 0, from the test data of gonka-ai/gonka.
  const auto exponential = [](std::uint64_t thread) {
    const auto unit = unit_variate<float>(draw(0, position_at(thread, 0)), 0);
    return bits(-(sfu::log2(unit) * f32_from_bits(0x3F317218)));
  };
  CHECK(exponential(0) == 0x3F6B2E6F);
  CHECK(exponential(255) == 0x3EB7A12F);
  CHECK(exponential(256) == 0x401D0A22);
  CHECK(exponential(99999) == 0x3E9B2D06);
}

TEST_CASE("The exponential and the reciprocals are as accurate as NVIDIA documents") {
  for (int step = 1; step < 4000; ++step) {
    const float x = static_cast<float>(step) / 97;
    CAPTURE(x);
    REQUIRE(std::fabs((sfu::exp2(x) / std::exp2(double{x})) - 1) <= 0x1p-22);
    REQUIRE(std::fabs((sfu::exp2(-x) / std::exp2(-double{x})) - 1) <= 0x1p-22);
    REQUIRE(std::fabs((double{sfu::reciprocal(-x)} * -x) - 1) <= 0x1p-23);
    REQUIRE(std::fabs((sfu::reciprocal64(x) * x) - 1) <= 0x1p-19);
  }
}

template <class T>
void check_rounding(std::uint16_t infinity) {
  for (std::uint16_t low = 0; low + 1 < infinity; ++low) {
    const auto high = static_cast<std::uint16_t>(low + 1);
    const float below = widen(T{low});
    const float halfway = below + ((widen(T{high}) - below) / 2);
    const bool is_right = narrow<T>(below).bits == low &&
                          narrow<T>(-below).bits == (low | 0x8000) &&
                          narrow<T>(halfway).bits == (low % 2 == 0 ? low : high) &&
                          narrow<T>(std::nextafter(halfway, 0.0F)).bits == low &&
                          narrow<T>(std::nextafter(halfway, HUGE_VALF)).bits == high;
    if (!is_right) FAIL("rounding is wrong just above the bit pattern " << low);
  }
  CHECK(narrow<T>(std::numeric_limits<float>::max()).bits == infinity);
}

TEST_CASE("Every 16-bit float rounds to nearest even") {
  CHECK(widen(Half{0x0001}) == 0x1p-24F);
  CHECK(widen(Half{0x7BFF}) == 65504);
  CHECK(narrow<Half>(65519.996F).bits == 0x7BFF);
  CHECK(narrow<Half>(65520).bits == 0x7C00);
  check_rounding<Half>(0x7C00);
  check_rounding<BFloat16>(0x7F80);
}

TEST_CASE("Each rule set has its own increment for two values per draw") {
  const auto increment = [](std::uint64_t elements, unsigned lanes, const Rules& rules) {
    return Layout(elements, 8, lanes, 1, rules).increment();
  };
  CHECK(increment(513, 2, default_torch) == 8);
  CHECK(increment(513, 2, paddle) == 4);
  CHECK(increment(1025, 2, paddle_deterministic) == 6);
  for (const Rules* rules : all_rules) {
    CHECK(increment(0, 4, *rules) == 0);
    CHECK(increment(1024, 4, *rules) == 4);
    CHECK(increment(1025, 4, *rules) == 8);
  }
}

TEST_CASE("PyTorch splits a tensor past 2 GiB and skips the words reserved for the whole") {
  constexpr std::uint64_t two_gib = 1 << 29;
  CHECK(Layout(two_gib, 4, 4, 1056, default_torch).increment() == 1988);
  CHECK(Layout(two_gib + 1, 4, 4, 1056, paddle).increment() == 1988);

  const Layout split(two_gib + 1, 4, 4, 1056, default_torch);
  CHECK(split.increment() == 1988 + 996 + 996);
  CHECK(split.source(0, 0).position.block == 1988 / 4);
  CHECK(split.source(two_gib / 2, 0).position.block == (1988 + 996) / 4);
  CHECK(split.source(two_gib / 2, 0).position.thread == 0);
}

TEST_CASE("uniform wraps a result of high under PyTorch and a draw of 1 under Paddle") {
  const Words one{0xFFFFFF80};
  const Words nearly_one{0xFFFF0000};
  CHECK(uniform<float>(0, 1, default_torch)(one, 0) == 0);
  CHECK(uniform<float>(0, 1, paddle)(one, 0) == 0);
  CHECK(widen(uniform<BFloat16>(0, 1, default_torch)(nearly_one, 0)) == 0);
  CHECK(widen(uniform<BFloat16>(0, 1, paddle)(nearly_one, 0)) == 1);
  CHECK(uniform<double>(0.1, 1, paddle).low == double{0.1F});
}

TEST_CASE("random pulls its bounds in to what a floating dtype can hold") {
  CHECK(random<Half>(0, 65504, default_torch).span == 65472);
  CHECK(random<Half>(0, 4096, paddle).span == 4094);
  CHECK(random<BFloat16>(0, 1000, paddle).span == 996);
  CHECK(random<float>(0, std::int64_t{1} << 31, paddle).span == 2147483520);
  CHECK(random<float>(33554433, 67108864, default_torch).low == 33554436);
  CHECK_FAILS(Refusal, random<float>(33554433, 33554440, paddle), "collapse");
}

TEST_CASE("Ranges are sized in the type that each framework uses") {
  constexpr std::int64_t one = 1;
  CHECK(arange<float>({1.0, 1.3, 0.1}, default_torch).size == 4);
  CHECK(closed_range<float>({0.0, 0.3, 0.1}, paddle).size == 4);
  CHECK(closed_range<double>({0.0, 0.3, 0.1}, paddle).size == 3);
  CHECK(closed_range<float>({0.0, 0x1p24, 1.0}, paddle).size == one << 24);
  CHECK(arange<std::int64_t>({one - 1, (one << 53) + 1, one}, paddle).size == one << 53);
  CHECK(arange<std::int64_t>({one - 1, (one << 53) + 1, one}, default_torch).size ==
        (one << 53) + 1);
  CHECK(arange<std::int64_t>({-3 * (one << 61), 3 * (one << 61), one << 61}, paddle).size == 6);
  CHECK(bits(arange<float>({1.0, 2.0, 0.1}, paddle)[9]) == 0x3FF33333);
}

TEST_CASE("max has one answer for NaNs and zeros and infinities in any order") {
  const auto max_of = [](const std::vector<float>& input) {
    const std::vector<std::uint64_t> shape{input.size()};
    return bits(Reduction(shape, {}).max<float>(input, 0));
  };
  const float odd_nan = f32_from_bits(0xFF800123);
  CHECK(max_of({odd_nan}) == 0x7FC00000);
  CHECK(max_of({HUGE_VALF, odd_nan, 1}) == 0x7FC00000);
  CHECK(max_of({0.0F, -0.0F}) == 0);
  CHECK(max_of({-0.0F, 0.0F}) == 0);
  CHECK(max_of({-0.0F, -1}) == 0x80000000);
  CHECK(max_of({-HUGE_VALF, -HUGE_VALF}) == 0xFF800000);
}

TEST_CASE("At zero the special functions give what the PTX ISA says") {
  CHECK(testing::bits(sfu::sin(-0.0F)) == testing::bits(-0.0F));
  CHECK(sfu::cos(0) == 1);
  CHECK(sfu::exp2(0) == 1);
  CHECK(sfu::exp2(-0x1p-140F) == 1);
  CHECK(sfu::reciprocal(-0.0F) == -HUGE_VALF);
}

TEST_CASE("CUDA's polynomials are within two units of the host's functions") {
  const auto is_close = [](auto got, auto wanted) {
    return std::fabs(got - wanted) <=
           2 * std::fabs(wanted - std::nextafter(wanted, decltype(wanted){0}));
  };
  for (int step = 1; step < 1000; ++step) {
    const double x = step / 1000.0;
    const auto rate = static_cast<float>(64 * x);
    CAPTURE(x);
    REQUIRE(is_close(device_math::log1p(-x), std::log1p(-x)));
    REQUIRE(is_close(device_math::fast_exp((1450 * x) - 741), std::exp((1450 * x) - 741)));
    REQUIRE(is_close(device_math::fast_tan((3.14 * x) - 1.57), std::tan((3.14 * x) - 1.57)));
    REQUIRE(is_close(device_math::exp(rate), std::exp(rate)));
  }
}

}  // namespace
}  // namespace samebits::reference
