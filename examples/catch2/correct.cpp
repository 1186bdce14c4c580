#include <algorithm>
#include <limits>

#include "ops.hpp"
#include "philox.hpp"

std::vector<float> my_rand(std::uint64_t count, std::uint64_t seed, std::uint64_t cap) {
  const std::uint64_t threads = 256 * std::min((count + 255) / 256, cap);
  std::vector<float> values(count);
  for (std::uint64_t i = 0; i < count; ++i) values[i] = unit_draw(seed, i % threads, i / threads);
  return values;
}

float my_max(const std::vector<float>& values) {
  float largest = std::numeric_limits<float>::lowest();
  for (const float value : values) largest = std::max(largest, value);
  return largest;
}
