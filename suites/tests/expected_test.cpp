#include "harness/frontends/catch2/include/samebits/expected.hpp"

#include <array>
#include <cmath>
#include <stdexcept>

#include "suites/tests/support.hpp"

namespace samebits::testing {
namespace {

std::string mismatch_of(const Expected& expected, const Bits& got) {
  return expected.mismatch(got).value_or("(they agree)");
}

TEST_CASE("A buffer is held to the reference, bit for bit") {
  const Expected expected = Expected::reference(
      {.op = "arange", .params = {{"start", -1}, {"end", 2.5}, {"step", 0.5}}, .slice = "1:4"});
  CHECK(expected.size() == 3);
  CHECK(!expected.mismatch(bits_of(std::array{-0.5F, 0.0F, 0.5F})));

  const std::array wrong{-0.5F, -0.0F, 0.5F};
  CHECK_SAYS(mismatch_of(expected, bits_of(wrong)), "1 of 3 elements differs");
  CHECK_SAYS(mismatch_of(expected, bits_of(wrong)),
             "element 2: yours 0x80000000 (-0), expected 0x00000000 (0)");
  CHECK_SAYS(mismatch_of(expected, bits_of(wrong)), "signed-zero");
}

TEST_CASE("A mismatch under the default rules names a newer release that changes the call") {
  const auto mismatch_under = [](const char* rules) {
    return mismatch_of(Expected::reference({.op = "exponential", .shape = {1}, .rules = rules}),
                       bits_of(std::array{1.0F}));
  };
  CHECK_SAYS(mismatch_under("torch"), "torch-2.16 gives other bits");
  CHECK(mismatch_under("torch-2.16").find("gives other bits") == std::string::npos);
}

TEST_CASE("A buffer must have the size of the answer, and elements that can hold it") {
  const Expected expected =
      Expected::reference({.op = "arange", .params = {{"end", 2}}, .dtype = "i32"});
  CHECK(!expected.mismatch(bits_of(std::array{0, 1})));
  CHECK(!expected.mismatch(bits_of(std::array<char, 8>{0, 0, 0, 0, 1, 0, 0, 0})));
  CHECK_SAYS(mismatch_of(expected, bits_of(std::array{0, 1, 2})), "3 elements, not 2");
  CHECK_SAYS(mismatch_of(expected, Bits{}), "0 bytes, not 2 elements");
  CHECK_SAYS(mismatch_of(expected, bits_of(std::array{std::int64_t{1} << 32})), "cannot hold i32");
  CHECK_SAYS(mismatch_of(expected, bits_of(std::array{0.0F, 1e-45F})), "cannot hold i32");
}

TEST_CASE("A request may bring an input, and a real parameter keeps every bit") {
  const std::array input{1.0, 7.0, 5.0, 2.0};
  const Expected largest = Expected::reference({.op = "max",
                                                .params = {{"axes", "0"}, {"keepdim", true}},
                                                .dtype = "f64",
                                                .shape = {2, 2},
                                                .input = bits_of(input)});
  CHECK(!largest.mismatch(bits_of(std::array{5.0, 7.0})));
  CHECK(largest.input<double>() == std::vector(input.begin(), input.end()));
  CHECK_FAILS(std::runtime_error, largest.input<float>(), "cannot hold f64");

  const double start = std::nextafter(0.1, 1.0);
  const Request range{.op = "arange", .params = {{"start", start}, {"end", 1}}, .dtype = "f64"};
  CHECK(!Expected::reference(range).mismatch(bits_of(&start, 1)));
}

TEST_CASE("A request that has no answer is refused by name") {
  const auto refusal = [](const Request& request) {
    return message_of<std::runtime_error>([&] { Expected::reference(request); });
  };
  const std::array input{1.0F};
  CHECK_SAYS(refusal({.op = "unifrom"}), "uniform");
  CHECK_SAYS(refusal({.op = "max", .shape = {1}}), "needs an input");
  CHECK_SAYS(refusal({.op = "max", .shape = {2}, .input = bits_of(input)}), "1 element, not 2");
  CHECK_SAYS(refusal({.op = "normal", .shape = {1'000'000}}), "GPUs can draw different tensors");
  CHECK_SAYS(refusal({.op = "normal", .gpu = "a100", .cap = 1}), "not both");
}

TEST_CASE("A golden is named by its key, by a case, or by a filter that fits no other", "[slow]") {
  const std::string key = "uniform/torch-2.14/f32/shape=1/seed=0";
  CHECK(Expected::golden(key).name() == "the golden " + key);
  CHECK(Expected::golden(key + "/cap=7").name() == "the golden " + key);
  CHECK(Expected::golden(key).offset_after() == 4);
  CHECK_SAYS(mismatch_of(Expected::golden(key), bits_of(std::array{2.0F})), "block 0, thread 0");
  CHECK_FAILS(std::runtime_error, Expected::golden("rand/f32"), "goldens, such as");
  CHECK_FAILS(std::runtime_error, Expected::golden("refused"), "no golden is named");
}

}  // namespace
}  // namespace samebits::testing
