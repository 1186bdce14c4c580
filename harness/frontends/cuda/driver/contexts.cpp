// The driver's functions for devices and contexts.
#include <cstdio>

#include "harness/frontends/cuda/calls.hpp"
#include "harness/frontends/cuda/hints.hpp"

namespace samebits::stand_in {

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
#pragma GCC visibility push(default)
extern "C" {

CUresult cuInit(unsigned /*flags*/) {
  return driver_call(
      [&](Device& device) {
        if (device.card_count() == 0) throw Failure{cudaErrorNoDevice};
        device.is_started = true;
      },
      Needs::nothing);
}

/// It leaves the device alone, since a program may ask this before it forks.
CUresult cuDriverGetVersion(int* version) {
  if (version == nullptr) return CUDA_ERROR_INVALID_VALUE;
  *version = CUDA_VERSION;
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int* count) {
  return driver_call([&](Device& device) { at(count) = device.card_count(); }, Needs::driver);
}

CUresult cuDeviceGet(CUdevice* card, int ordinal) {
  return driver_call(
      [&](Device& device) {
        device.card(ordinal);
        at(card) = ordinal;
      },
      Needs::driver);
}

CUresult cuDeviceGetName(char* name, int size, CUdevice card) {
  return driver_call(
      [&](Device& device) {
        std::snprintf(&at(name), std::max(size, 0), "%s", device.card(card).name.c_str());
      },
      Needs::driver);
}

CUresult cuDeviceGetPCIBusId(char* text, int size, CUdevice card) {
  return driver_call(
      [&](Device& device) {
        device.card(card);
        std::snprintf(&at(text), std::max(size, 0), "%s", pci_bus_id);
      },
      Needs::driver);
}

CUresult cuDeviceGetUuid(CUuuid* uuid, CUdevice card) {
  return driver_call([&](Device& device) { at(uuid) = device.card(card).uuid; }, Needs::driver);
}

CUresult cuDeviceTotalMem(std::size_t* size, CUdevice card) {
  return driver_call(
      [&](Device& device) {
        device.card(card);
        at(size) = total_memory;
      },
      Needs::driver);
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute which, CUdevice card) {
  return driver_call([&](Device& device) { at(value) = device.card(card).attribute(which); },
                     Needs::driver);
}

CUresult cuDeviceComputeCapability(int* major, int* minor, CUdevice card) {
  return driver_call(
      [&](Device& device) {
        at(major) = device.card(card).attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
        at(minor) = device.card(card).attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
      },
      Needs::driver);
}

CUresult cuDeviceCanAccessPeer(int* can, CUdevice card, CUdevice peer) {
  return driver_call(
      [&](Device& device) {
        device.card(card);
        device.card(peer);
        at(can) = 0;
      },
      Needs::driver);
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice card) {
  return driver_call(
      [&](Device& device) {
        device.select(card);
        at(context) = Device::primary_context();
        device.retain_primary();
      },
      Needs::driver);
}

CUresult cuDevicePrimaryCtxRelease(CUdevice card) {
  return driver_call(
      [&](Device& device) {
        device.card(card);
        device.release_primary();
      },
      Needs::driver);
}

CUresult cuDevicePrimaryCtxReset(CUdevice card) {
  return driver_call(
      [&](Device& device) {
        device.card(card);
        device.reset_primary();
      },
      Needs::driver);
}

CUresult cuDevicePrimaryCtxSetFlags(CUdevice card, unsigned flags) {
  return driver_call(
      [&](Device& device) {
        device.card(card);
        device.context_flags = flags;
      },
      Needs::driver);
}

CUresult cuDevicePrimaryCtxGetState(CUdevice card, unsigned* flags, int* is_active) {
  return driver_call(
      [&](Device& device) {
        device.card(card);
        at(flags) = device.context_flags;
        at(is_active) = static_cast<int>(device.is_primary_active());
      },
      Needs::driver);
}

CUresult cuCtxCreate_v2(CUcontext* context, unsigned flags, CUdevice card) {
  return driver_call(
      [&](Device& device) {
        device.select(card);
        device.context_flags = flags;
        at(context) = device.create_context();
        context_stack().push(*context);
      },
      Needs::driver);
}

CUresult cuCtxCreate(CUcontext* context, CUctxCreateParams* parameters, unsigned flags,
                     CUdevice card) {
  if (parameters == nullptr ||
      (parameters->numExecAffinityParams == 0 && parameters->cigParams == nullptr))
    return cuCtxCreate_v2(context, flags, card);
  return driver_call(
      [](Device& /*device*/) {
        throw CannotRun("a context has the whole GPU here. Name a smaller GPU instead");
      },
      Needs::driver);
}

CUresult cuCtxDestroy(CUcontext context) {
  return driver_call(
      [&](Device& device) {
        device.destroy_context(context);
        if (context_stack().top() == context) context_stack().pop();
      },
      Needs::driver);
}

CUresult cuCtxPushCurrent(CUcontext context) {
  return driver_call(
      [&](Device& device) {
        device.require_context(context);
        context_stack().push(context);
      },
      Needs::driver);
}

CUresult cuCtxPopCurrent(CUcontext* context) {
  return driver_call(
      [&](Device& /*device*/) {
        if (context_stack().size == 0) throw Failure{cudaErrorDeviceUninitialized};
        CUcontext popped = context_stack().pop();
        if (context != nullptr) *context = popped;
      },
      Needs::driver);
}

CUresult cuCtxSetCurrent(CUcontext context) {
  return driver_call(
      [&](Device& device) {
        if (context != nullptr) device.require_context(context);
        context_stack().pop();
        if (context != nullptr) context_stack().push(context);
      },
      Needs::driver);
}

CUresult cuCtxGetCurrent(CUcontext* context) {
  return driver_call([&](Device& /*device*/) { at(context) = context_stack().top(); },
                     Needs::driver);
}

/// Programs call this to learn whether they have a context.
CUresult cuCtxGetDevice(CUdevice* card) {
  return driver_call(
      [&](Device& device) {
        if (context_stack().size == 0) throw Failure{cudaErrorDeviceUninitialized};
        at(card) = device.selected();
      },
      Needs::driver);
}

CUresult cuCtxGetDevice_v2(CUdevice* card, CUcontext context) {
  if (context == nullptr) return cuCtxGetDevice(card);
  return driver_call(
      [&](Device& device) {
        device.require_context(context);
        at(card) = device.selected();
      },
      Needs::driver);
}

CUresult cuCtxGetApiVersion(CUcontext /*context*/, unsigned* version) {
  return driver_call([&](Device& /*device*/) { at(version) = 3020; }, Needs::driver);
}

CUresult cuCtxGetFlags(unsigned* flags) {
  return driver_call([&](Device& device) { at(flags) = device.context_flags; });
}

CUresult cuCtxSetFlags(unsigned flags) {
  return driver_call([&](Device& device) { device.context_flags = flags; });
}

CUresult cuCtxSynchronize() {
  return driver_call([&](Device& device) { device.synchronize(); });
}

CUresult cuCtxSynchronize_v2(CUcontext context) {
  if (context == nullptr) return cuCtxSynchronize();
  return driver_call(
      [&](Device& device) {
        device.require_context(context);
        if (device.sticky_error != cudaSuccess) throw Failure{device.sticky_error};
        device.synchronize();
      },
      Needs::driver);
}

CUresult cuCtxSetLimit(CUlimit which, std::size_t value) {
  return driver_call([&](Device& device) { device.limit(which) = value; });
}

CUresult cuCtxGetLimit(std::size_t* value, CUlimit which) {
  return driver_call([&](Device& device) { at(value) = device.limit(which); });
}

CUresult cuCtxSetCacheConfig(CUfunc_cache preference) {
  return driver_call(
      [&](Device& device) { device.cache_preference = check_cache_preference(&preference); });
}

CUresult cuCtxGetCacheConfig(CUfunc_cache* preference) {
  return driver_call(
      [&](Device& device) { at(preference) = static_cast<CUfunc_cache>(device.cache_preference); });
}

/// With no profiler attached, NVIDIA's driver does nothing here either.
CUresult cuProfilerStart() { return CUDA_SUCCESS; }
CUresult cuProfilerStop() { return CUDA_SUCCESS; }

// PyTorch registers one at its start. The stand-in's log is empty, since errors go to the report.
CUresult cuLogsRegisterCallback(CUlogsCallback callback, void* /*data*/,
                                CUlogsCallbackHandle* handle) {
  if (callback == nullptr) return CUDA_ERROR_INVALID_VALUE;
  if (handle != nullptr) *handle = reinterpret_cast<CUlogsCallbackHandle>(callback);
  return CUDA_SUCCESS;
}

CUresult cuLogsUnregisterCallback(CUlogsCallbackHandle handle) {
  return handle != nullptr ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

}  // extern "C"
#pragma GCC visibility pop
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

}  // namespace samebits::stand_in
