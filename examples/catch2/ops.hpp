// The code under test: two of PyTorch's GPU ops, ported to the CPU.
#pragma once

#include <cstdint>
#include <vector>

/// torch.rand, on a GPU that runs at most `cap` blocks of 256 threads.
std::vector<float> my_rand(std::uint64_t count, std::uint64_t seed, std::uint64_t cap);

/// torch.amax of numbers.
float my_max(const std::vector<float>& values);
