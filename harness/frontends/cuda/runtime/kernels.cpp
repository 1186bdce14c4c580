// The runtime's functions that load, describe and launch kernels.
#include <algorithm>
#include <limits>

#include "harness/frontends/cuda/calls.hpp"
#include "harness/frontends/cuda/hints.hpp"
#include "harness/frontends/cuda/launches.hpp"

namespace samebits::stand_in {
namespace {

LaunchConfig config_of(dim3 grid, dim3 block, std::size_t shared_bytes) {
  const std::size_t most = std::numeric_limits<std::uint32_t>::max();
  return {{grid.x, grid.y, grid.z},
          {block.x, block.y, block.z},
          static_cast<std::uint32_t>(std::min(shared_bytes, most))};
}

/// What stands between <<< and >>>. An argument of the launch may itself launch a kernel.
struct Chevrons {
  dim3 grid;
  dim3 block;
  std::size_t shared_bytes;
  cudaStream_t stream;
};

thread_local ThreadStack<Chevrons> pending_chevrons{};

cudaLibrary_t load_for_runtime(Device& device, std::string image, const cudaJitOption* options,
                               void** values, unsigned count) {
  std::string ptxas_options =
      obey_jit_options({reinterpret_cast<const CUjit_option*>(options), count}, values);
  return reinterpret_cast<cudaLibrary_t>(
      &device.load_library(std::move(image), std::move(ptxas_options)));
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
#pragma GCC visibility push(default)
extern "C" {

cudaError_t cudaLaunchKernel(const void* kernel, dim3 grid, dim3 block, void** arguments,
                             std::size_t shared_bytes, cudaStream_t stream) {
  return runtime_call([&](Device& device) {
    device.launch(kernel, config_of(grid, block, shared_bytes), stream, arguments);
  });
}

cudaError_t cudaLaunchCooperativeKernel(const void* kernel, dim3 grid, dim3 block, void** arguments,
                                        std::size_t shared_bytes, cudaStream_t stream) {
  return runtime_call([&](Device& device) {
    LaunchConfig config = config_of(grid, block, shared_bytes);
    config.is_cooperative = true;
    device.launch(kernel, config, stream, arguments);
  });
}

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t* launch, const void* kernel,
                                void** arguments) {
  return runtime_call([&](Device& device) {
    static_assert(sizeof(cudaLaunchAttribute) == sizeof(CUlaunchAttribute));
    const auto* const attributes = reinterpret_cast<const CUlaunchAttribute*>(at(launch).attrs);
    launch_with(device, kernel,
                config_of(launch->gridDim, launch->blockDim, launch->dynamicSmemBytes),
                launch->stream, arguments, {attributes, launch->numAttrs});
  });
}

// nvcc turns <<< >>> into these four. CUDA 12 needs only the first two.

unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, std::size_t shared_bytes,
                                     cudaStream_t stream) {
  return runtime_call(
      [&](Device& /*device*/) { pending_chevrons.push({grid, block, shared_bytes, stream}); },
      Needs::nothing);
}

cudaError_t __cudaPopCallConfiguration(dim3* grid, dim3* block, std::size_t* shared_bytes,
                                       void* stream) {
  if (pending_chevrons.size == 0) return last_error() = cudaErrorMissingConfiguration;
  const Chevrons chevrons = pending_chevrons.pop();
  *grid = chevrons.grid;
  *block = chevrons.block;
  *shared_bytes = chevrons.shared_bytes;
  *static_cast<cudaStream_t*>(stream) = chevrons.stream;
  return cudaSuccess;
}

cudaError_t __cudaGetKernel(cudaKernel_t* kernel, const void* on_host) {
  return cudaGetKernel(kernel, on_host);
}

cudaError_t __cudaLaunchKernel(cudaKernel_t kernel, dim3 grid, dim3 block, void** arguments,
                               std::size_t shared_bytes, cudaStream_t stream) {
  return cudaLaunchKernel(kernel, grid, block, arguments, shared_bytes, stream);
}

cudaError_t cudaGetKernel(cudaKernel_t* kernel, const void* on_host) {
  return runtime_call(
      [&](Device& /*device*/) {
        at(kernel) = registry().handle_of<cudaKernel_t>(registry().kernel(on_host));
      },
      Needs::driver);
}

cudaError_t cudaGetFuncBySymbol(cudaFunction_t* kernel, const void* on_host) {
  return runtime_call([&](Device& /*device*/) {
    at(kernel) = registry().handle_of<cudaFunction_t>(registry().kernel(on_host));
  });
}

cudaError_t cudaFuncGetName(const char** name, const void* kernel) {
  return runtime_call([&](Device& /*device*/) { at(name) = registry().kernel(kernel).name; });
}

cudaError_t cudaFuncGetParamInfo(const void* kernel, std::size_t index, std::size_t* offset,
                                 std::size_t* size) {
  return runtime_call([&](Device& device) {
    const std::vector<Device::Parameter> all = device.parameters(kernel);
    if (index >= all.size()) throw Failure{cudaErrorInvalidValue};
    at(offset) = all[index].offset;
    if (size != nullptr) *size = all[index].size;
  });
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void* kernel) {
  return runtime_call([&](Device& device) {
    const auto get = [&](int which) { return device.kernel_attribute(kernel, which); };
    at(attributes) = {
        .sharedSizeBytes = static_cast<std::size_t>(get(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES)),
        .maxThreadsPerBlock = get(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK),
        .numRegs = get(CU_FUNC_ATTRIBUTE_NUM_REGS),
        .ptxVersion = get(CU_FUNC_ATTRIBUTE_PTX_VERSION),
        .binaryVersion = get(CU_FUNC_ATTRIBUTE_BINARY_VERSION),
        .maxDynamicSharedSizeBytes = get(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES),
        .preferredShmemCarveout = get(CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT)};
  });
}

cudaError_t cudaFuncSetAttribute(const void* kernel, cudaFuncAttribute which, int value) {
  return runtime_call([&](Device& device) { device.set_kernel_attribute(kernel, which, value); });
}

cudaError_t cudaKernelSetAttributeForDevice(cudaKernel_t kernel, cudaFuncAttribute which, int value,
                                            int ordinal) {
  return runtime_call([&](Device& device) {
    device.card(ordinal);
    device.set_kernel_attribute(kernel, which, value);
  });
}

/// The emulator has no cache to configure.
cudaError_t cudaFuncSetCacheConfig(const void* kernel, cudaFuncCache preference) {
  return runtime_call([&](Device& /*device*/) {
    registry().kernel(kernel);
    check_cache_preference(&preference);
  });
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* blocks, const void* kernel,
                                                                   int threads,
                                                                   std::size_t shared_bytes,
                                                                   unsigned /*flags*/) {
  return runtime_call(
      [&](Device& device) { at(blocks) = device.occupancy(kernel, threads, shared_bytes); });
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, const void* kernel,
                                                          int threads, std::size_t shared_bytes) {
  return runtime_call(
      [&](Device& device) { at(blocks) = device.occupancy(kernel, threads, shared_bytes); });
}

cudaError_t cudaLibraryLoadData(cudaLibrary_t* library, const void* image, cudaJitOption* options,
                                void** values, unsigned count, cudaLibraryOption* /*hints*/,
                                void** /*hint_values*/, unsigned /*hint_count*/) {
  return runtime_call([&](Device& device) {
    at(library) = load_for_runtime(device, image_in_memory(image), options, values, count);
  });
}

cudaError_t cudaLibraryLoadFromFile(cudaLibrary_t* library, const char* path,
                                    cudaJitOption* options, void** values, unsigned count,
                                    cudaLibraryOption* /*hints*/, void** /*hint_values*/,
                                    unsigned /*hint_count*/) {
  return runtime_call([&](Device& device) {
    at(library) = load_for_runtime(device, image_in_file(path), options, values, count);
  });
}

cudaError_t cudaLibraryUnload(cudaLibrary_t library) {
  return runtime_call([&](Device& device) { device.unload_library(registry().library(library)); });
}

cudaError_t cudaLibraryGetKernel(cudaKernel_t* kernel, cudaLibrary_t library, const char* name) {
  return runtime_call([&](Device& device) {
    at(kernel) =
        registry().handle_of<cudaKernel_t>(device.find_kernel(registry().library(library), name));
  });
}

cudaError_t cudaLibraryGetGlobal(void** pointer, std::size_t* size, cudaLibrary_t library,
                                 const char* name) {
  return runtime_call([&](Device& device) {
    const auto symbol = device.variable(registry().library(library), &at(name));
    if (pointer != nullptr) *pointer = pointer_to(symbol.address);
    if (size != nullptr) *size = symbol.size;
  });
}

}  // extern "C"
#pragma GCC visibility pop
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

}  // namespace samebits::stand_in
