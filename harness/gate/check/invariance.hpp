// Checks that a kernel has one answer: the same bits in every order of blocks and warps, on every
// GPU, and for a row alone as in its batch. Suites and the Python module share this one check.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "harness/core/launch.hpp"
#include "harness/gate/check/verdict.hpp"
#include "harness/gate/user_kernels/observations.hpp"

namespace samebits {

/// What a launch left in an output. Equal bits alone prove little if they were there before it.
struct RerunOutput {
  Tensor tensor;
  StoredBytes stored;
};

/// How to run a kernel again. Each function gives the one output under test, and may throw
/// KernelFault or NotModelled.
struct Reruns {
  /// A launch that must give the same bits, such as one with another GPU's grid.
  struct Variant {
    std::string name;     ///< for messages, as in "at cap 1"
    std::string problem;  ///< what other bits would mean
    std::function<RerunOutput()> run;
  };

  std::function<RerunOutput(Schedule)> in_order;
  std::uint64_t shuffles = 4;  ///< the orders to try after `backwards`
  std::vector<Variant> variants;
  std::uint64_t rows = 0;  ///< of the output's first axis, if that is a batch
  std::function<RerunOutput(std::uint64_t row)> row_alone;
};

/// What is known of the launch that gave the first outcome, which ran `forwards`.
struct FirstLaunch {
  bool is_on_a_gpu = false;
  StoredBytes stored;

  /// What to try if all that it stored is NaN. Nothing if the inputs make that a fair answer.
  std::optional<std::string> advice_on_nans;

  /// Where the kernel has a float atomic, as in "sum.cu:12". It is asked only to explain a failure.
  std::function<std::optional<std::string>()> float_atomic;
};

Outcome outcome_of(Tensor output);

/// The first way in which the kernel departs from the outcome `first`, or why that shows nothing.
std::optional<Failure> check_invariance(const Outcome& first, const FirstLaunch& launch,
                                        const Reruns& reruns);

}  // namespace samebits
