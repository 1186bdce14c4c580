// The stand-in's device is the one that `samebits run` names. The test driver has its own instead.
#include <cstdio>

#include "harness/frontends/cuda/device.hpp"

namespace samebits::stand_in {

std::unique_ptr<Device> make_device() {
  if (const std::optional<RunSettings> settings = RunSettings::from_environment())
    return std::make_unique<Device>(*settings);
  std::fputs("samebits: there is no GPU, since the SAMEBITS_RUN_ variables are not set\n", stderr);
  return nullptr;
}

}  // namespace samebits::stand_in
