// A GPU's name is only a way to look up its cap. docs/reference/gpus.md credits the sources of the
// figures.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <span>
#include <string_view>

namespace samebits {

enum class Vendor { nvidia, amd, hygon };

std::string_view name_of(Vendor vendor);

/// The most blocks of 256 threads that the frameworks launch on a device.
constexpr std::int64_t cap_of(int multiprocessors, int threads_per_multiprocessor) {
  return std::int64_t{multiprocessors} * (threads_per_multiprocessor / 256);
}

struct Gpu {
  std::string_view name;
  std::string_view capability;  ///< empty where it is not known
  int multiprocessors;
  int threads_per_multiprocessor;
  Vendor vendor = Vendor::nvidia;

  [[nodiscard]] std::int64_t cap() const {
    return cap_of(multiprocessors, threads_per_multiprocessor);
  }
};

std::span<const Gpu> known_gpus();

/// Takes our names, what nvidia-smi prints ("NVIDIA A100-SXM4-80GB") and what people type
/// ("rtx4090"). Throws BadInput, with the choices, for a name that fits several GPUs.
const Gpu& parse_gpu(std::string_view name);

std::int64_t smallest_known_cap();

/// When no GPU is named, a call is answered if every cap from this one up gives the same bits. It
/// is that of the smallest A100 instance, and stays put when smaller GPUs become known, so that no
/// script starts to need a GPU's name.
inline constexpr std::int64_t assumed_cap = 112;

/// One element for each thread of a full grid.
std::uint64_t wave_of(std::int64_t cap);

/// The most elements that a random tensor can have and be the same at all these caps. Nothing if
/// there is no limit.
std::optional<std::uint64_t> largest_common_tensor(const std::set<std::int64_t>& caps);

}  // namespace samebits
