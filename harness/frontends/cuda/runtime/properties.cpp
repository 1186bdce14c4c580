// cudaDeviceProp, in the layouts of CUDA 12 and 13.
#include <array>
#include <cstdio>

#include "harness/frontends/cuda/calls.hpp"

namespace samebits::stand_in {
namespace {

/// What CUDA 12's driver_types.h declares, with its names.
struct PropertiesOf12 {
  std::array<char, 256> name;
  cudaUUID_t uuid;
  std::array<char, 8> luid;
  unsigned luidDeviceNodeMask;
  std::size_t totalGlobalMem, sharedMemPerBlock;
  int regsPerBlock, warpSize;
  std::size_t memPitch;
  int maxThreadsPerBlock;
  std::array<int, 3> maxThreadsDim, maxGridSize;
  int clockRate;
  std::size_t totalConstMem;
  int major, minor;
  std::size_t textureAlignment, texturePitchAlignment;
  int deviceOverlap, multiProcessorCount, kernelExecTimeoutEnabled, integrated, canMapHostMemory,
      computeMode;
  std::array<int, 40> texture_and_surface_limits;
  std::size_t surfaceAlignment;
  int concurrentKernels, ECCEnabled, pciBusID, pciDeviceID, pciDomainID, tccDriver,
      asyncEngineCount, unifiedAddressing, memoryClockRate, memoryBusWidth, l2CacheSize,
      persistingL2CacheMaxSize, maxThreadsPerMultiProcessor, streamPrioritiesSupported,
      globalL1CacheSupported, localL1CacheSupported;
  std::size_t sharedMemPerMultiprocessor;
  int regsPerMultiprocessor, managedMemory, isMultiGpuBoard, multiGpuBoardGroupID,
      hostNativeAtomicSupported, singleToDoublePrecisionPerfRatio, pageableMemoryAccess,
      concurrentManagedAccess, computePreemptionSupported, canUseHostPointerForRegisteredMem,
      cooperativeLaunch, cooperativeMultiDeviceLaunch;
  std::size_t sharedMemPerBlockOptin;
  int pageableMemoryAccessUsesHostPageTables, directManagedMemAccessFromHost,
      maxBlocksPerMultiProcessor, accessPolicyMaxWindowSize;
  std::size_t reservedSharedMemPerBlock;
  int hostRegisterSupported, sparseCudaArraySupported, hostRegisterReadOnlySupported,
      timelineSemaphoreInteropSupported, memoryPoolsSupported;
  std::array<int, 71> later_features;
};
static_assert(sizeof(PropertiesOf12) == 1032);

template <class Properties>
void describe(const Card& card, Properties& out) {
  out = {};
  std::snprintf(std::data(out.name), std::size(out.name), "%s", card.name.c_str());
  out.uuid = card.uuid;
  out.totalGlobalMem = total_memory;
  for (int axis = 0; axis < 3; ++axis) {
    out.maxThreadsDim[axis] = card.attribute(cudaDevAttrMaxBlockDimX + axis);
    out.maxGridSize[axis] = card.attribute(cudaDevAttrMaxGridDimX + axis);
  }
  out.major = card.attribute(cudaDevAttrComputeCapabilityMajor);
  out.minor = card.attribute(cudaDevAttrComputeCapabilityMinor);
  out.multiProcessorCount = card.attribute(cudaDevAttrMultiProcessorCount);
  out.maxThreadsPerMultiProcessor = card.attribute(cudaDevAttrMaxThreadsPerMultiProcessor);
  out.maxBlocksPerMultiProcessor = card.attribute(cudaDevAttrMaxBlocksPerMultiprocessor);
  out.maxThreadsPerBlock = card.attribute(cudaDevAttrMaxThreadsPerBlock);
  out.warpSize = card.attribute(cudaDevAttrWarpSize);
  out.sharedMemPerBlock = card.attribute(cudaDevAttrMaxSharedMemoryPerBlock);
  out.sharedMemPerBlockOptin = card.attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin);
  out.sharedMemPerMultiprocessor = card.attribute(cudaDevAttrMaxSharedMemoryPerMultiprocessor);
  out.reservedSharedMemPerBlock = card.attribute(cudaDevAttrReservedSharedMemoryPerBlock);
  out.regsPerBlock = card.attribute(cudaDevAttrMaxRegistersPerBlock);
  out.regsPerMultiprocessor = card.attribute(cudaDevAttrMaxRegistersPerMultiprocessor);
  out.totalConstMem = card.attribute(cudaDevAttrTotalConstantMemory);
  out.memPitch = card.attribute(cudaDevAttrMaxPitch);
  out.textureAlignment = card.attribute(cudaDevAttrTextureAlignment);
  out.texturePitchAlignment = card.attribute(cudaDevAttrTexturePitchAlignment);
  out.surfaceAlignment = card.attribute(cudaDevAttrSurfaceAlignment);
  out.memoryBusWidth = card.attribute(cudaDevAttrGlobalMemoryBusWidth);
  out.l2CacheSize = card.attribute(cudaDevAttrL2CacheSize);
  out.pciBusID = card.attribute(cudaDevAttrPciBusId);
  out.canMapHostMemory = card.attribute(cudaDevAttrCanMapHostMemory);
  out.canUseHostPointerForRegisteredMem =
      card.attribute(cudaDevAttrCanUseHostPointerForRegisteredMem);
  out.hostRegisterSupported = card.attribute(cudaDevAttrHostRegisterSupported);
  out.unifiedAddressing = card.attribute(cudaDevAttrUnifiedAddressing);
  out.managedMemory = card.attribute(cudaDevAttrManagedMemory);
  out.concurrentManagedAccess = card.attribute(cudaDevAttrConcurrentManagedAccess);
  out.memoryPoolsSupported = card.attribute(cudaDevAttrMemoryPoolsSupported);
  out.cooperativeLaunch = card.attribute(cudaDevAttrCooperativeLaunch);
  out.streamPrioritiesSupported = card.attribute(cudaDevAttrStreamPrioritiesSupported);
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
#pragma GCC visibility push(default)
extern "C" {

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int ordinal) {
  return runtime_call([&](Device& device) { describe(device.card(ordinal), at(properties)); },
                      Needs::driver);
}

cudaError_t cudaGetDeviceProperties_v2(void* properties, int ordinal) {
  return runtime_call(
      [&](Device& device) {
        const Card card = device.card(ordinal);
        PropertiesOf12& out = at(static_cast<PropertiesOf12*>(properties));
        describe(card, out);
        out.clockRate = card.attribute(cudaDevAttrClockRate);
        out.memoryClockRate = card.attribute(cudaDevAttrMemoryClockRate);
        out.singleToDoublePrecisionPerfRatio =
            card.attribute(cudaDevAttrSingleToDoublePrecisionPerfRatio);
      },
      Needs::driver);
}

}  // extern "C"
#pragma GCC visibility pop
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

}  // namespace samebits::stand_in
