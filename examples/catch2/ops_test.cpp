#include "ops.hpp"

#include <samebits/catch2.hpp>

using namespace samebits::testing;

TEST_CASE("rand draws what an A100 draws") {
  for (const std::uint64_t count : {1'000, 300'000}) {
    const std::vector<float> values = my_rand(count, 42, 864);
    CHECK_THAT(bits_of(values),
               MatchesReference({.op = "uniform", .shape = {count}, .gpu = "a100", .seed = 42}));
  }
}

TEST_CASE("rand gives a golden") {
  CHECK_THAT(bits_of(my_rand(513, 0, 1)),
             MatchesGolden("uniform/torch-2.14/f32/shape=513/seed=0/cap=1"));
}

TEST_CASE("max of negative numbers gives a golden") {
  const Expected golden = Expected::golden("max/torch-2.14/f32/shape=5003/input=negative/seed=0");
  const float largest = my_max(golden.input<float>());
  CHECK_THAT(bits_of(&largest, 1), Matches(golden));
}
