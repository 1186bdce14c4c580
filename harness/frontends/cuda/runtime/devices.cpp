// The runtime's functions for the device as a whole.
#include <cstdio>

#include "harness/frontends/cuda/calls.hpp"
#include "harness/frontends/cuda/hints.hpp"

namespace samebits::stand_in {
namespace {

/// It leaves the device alone, since a program may ask this before it forks.
cudaError_t tell_version(int* answer, int version) {
  if (answer == nullptr) return last_error() = cudaErrorInvalidValue;
  *answer = version;
  return cudaSuccess;
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
#pragma GCC visibility push(default)
extern "C" {

cudaError_t cudaGetDeviceCount(int* count) {
  return runtime_call([&](Device& device) { at(count) = device.card_count(); }, Needs::driver);
}

cudaError_t cudaGetDevice(int* ordinal) {
  return runtime_call([&](Device& device) { at(ordinal) = device.selected(); }, Needs::driver);
}

cudaError_t cudaSetDevice(int ordinal) {
  return runtime_call(
      [&](Device& device) {
        device.select(ordinal);
        device.retain_for_runtime();
        context_stack().pop();
        context_stack().push(Device::primary_context());
      },
      Needs::driver);
}

cudaError_t cudaInitDevice(int ordinal, unsigned device_flags, unsigned flags) {
  return runtime_call(
      [&](Device& device) {
        device.select(ordinal);
        device.retain_for_runtime();
        if (flags == cudaInitDeviceFlagsAreValid) device.context_flags = device_flags;
      },
      Needs::driver);
}

cudaError_t cudaChooseDevice(int* ordinal, const cudaDeviceProp* /*wishes*/) {
  return runtime_call([&](Device& device) { at(ordinal) = device.selected(); }, Needs::driver);
}

cudaError_t cudaSetDeviceFlags(unsigned flags) {
  return runtime_call([&](Device& device) { device.context_flags = flags; }, Needs::driver);
}

cudaError_t cudaGetDeviceFlags(unsigned* flags) {
  return runtime_call([&](Device& device) { at(flags) = device.context_flags | cudaDeviceMapHost; },
                      Needs::driver);
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr which, int ordinal) {
  return runtime_call([&](Device& device) { at(value) = device.card(ordinal).attribute(which); },
                      Needs::driver);
}

cudaError_t cudaDeviceGetPCIBusId(char* text, int size, int ordinal) {
  return runtime_call(
      [&](Device& device) {
        device.card(ordinal);
        std::snprintf(&at(text), std::max(size, 0), "%s", pci_bus_id);
      },
      Needs::driver);
}

cudaError_t cudaDeviceCanAccessPeer(int* can, int ordinal, int peer) {
  return runtime_call(
      [&](Device& device) {
        device.card(ordinal);
        device.card(peer);
        at(can) = 0;
      },
      Needs::driver);
}

cudaError_t cudaDeviceSynchronize() {
  return runtime_call([&](Device& device) { device.synchronize(); });
}

cudaError_t cudaDeviceReset() {
  return runtime_call([&](Device& device) { device.reset_primary(); }, Needs::driver);
}

/// CUDA 12 still has these two under their oldest names.
cudaError_t cudaThreadSynchronize() { return cudaDeviceSynchronize(); }
cudaError_t cudaThreadExit() { return cudaDeviceReset(); }

cudaError_t cudaDeviceSetLimit(cudaLimit which, std::size_t value) {
  return runtime_call([&](Device& device) { device.limit(which) = value; });
}

cudaError_t cudaDeviceGetLimit(std::size_t* value, cudaLimit which) {
  return runtime_call([&](Device& device) { at(value) = device.limit(which); });
}

cudaError_t cudaDeviceSetCacheConfig(cudaFuncCache preference) {
  return runtime_call(
      [&](Device& device) { device.cache_preference = check_cache_preference(&preference); });
}

cudaError_t cudaDeviceGetCacheConfig(cudaFuncCache* preference) {
  return runtime_call([&](Device& device) {
    at(preference) = static_cast<cudaFuncCache>(device.cache_preference);
  });
}

/// With no profiler attached, NVIDIA's runtime does nothing here either.
cudaError_t cudaProfilerStart() { return cudaSuccess; }
cudaError_t cudaProfilerStop() { return cudaSuccess; }

cudaError_t cudaDriverGetVersion(int* version) { return tell_version(version, CUDA_VERSION); }
cudaError_t cudaRuntimeGetVersion(int* version) { return tell_version(version, CUDART_VERSION); }
cudaError_t runtime_version_12(int* version) { return tell_version(version, 12090); }
asm(".symver runtime_version_12, cudaRuntimeGetVersion@libcudart.so.12");

cudaError_t cudaGetLastError() { return std::exchange(last_error(), cudaSuccess); }
cudaError_t cudaPeekAtLastError() { return last_error(); }

}  // extern "C"
#pragma GCC visibility pop
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

}  // namespace samebits::stand_in
