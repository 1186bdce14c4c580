// The plan of an op whose every element is a function of one draw.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "harness/compute/ops/drawing_plan.hpp"
#include "kernels/simd/kernels.hpp"

namespace samebits {

/// An op's implementations, with their types erased.
struct SamplerParts {
  unsigned lanes;
  bool pairs_lanes;
  std::function<void(const Draws&, State, Window, std::span<std::byte>)> compute;
  KernelName kernel;
  Bytes kernel_arguments;  ///< starts with a DrawArguments, which each launch fills in
  std::optional<simd::Sampler> simd_kernel;
  std::vector<Hazard> hazards;
};

std::unique_ptr<Plan> sampler_plan(const Call& call, const Setting& setting, SamplerParts parts);

/// `Sampler` is the reference's: it makes an element from four words and a lane.
template <class Sampler, class KernelArguments>
std::unique_ptr<Plan> sampler_plan(const Call& call, const Setting& setting, Sampler sampler,
                                   const KernelName& kernel, KernelArguments arguments,
                                   std::optional<simd::Sampler> simd_kernel = {},
                                   std::vector<Hazard> hazards = {}) {
  static_assert(offsetof(KernelArguments, draw) == 0);
  const auto compute = [sampler](const Draws& draws, State start, Window window,
                                 std::span<std::byte> out) {
    draws.compute(start, window, out,
                  [&](const reference::Words& words, unsigned lane, std::uint64_t) {
                    return sampler(words, lane);
                  });
  };
  const auto bytes = std::as_bytes(std::span(&arguments, 1));
  constexpr bool pairs_lanes = requires { Sampler::pairs_lanes; };
  return sampler_plan(call, setting,
                      {sampler.lanes(),
                       pairs_lanes,
                       compute,
                       kernel,
                       {bytes.begin(), bytes.end()},
                       simd_kernel,
                       std::move(hazards)});
}

}  // namespace samebits
