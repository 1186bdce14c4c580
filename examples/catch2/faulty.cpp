// Two mistakes that small tests of positive numbers do not find.
#include <algorithm>
#include <limits>

#include "ops.hpp"
#include "philox.hpp"

// It gives each element a thread of its own, so it is right only for the first wave.
std::vector<float> my_rand(std::uint64_t count, std::uint64_t seed, std::uint64_t /*cap*/) {
  std::vector<float> values(count);
  for (std::uint64_t i = 0; i < count; ++i) values[i] = unit_draw(seed, i, 0);
  return values;
}

// min() is the smallest positive float, not the lowest.
float my_max(const std::vector<float>& values) {
  float largest = std::numeric_limits<float>::min();
  for (const float value : values) largest = std::max(largest, value);
  return largest;
}
