// The driver's functions that load, describe and launch kernels. A module is a library here, and a
// function is a kernel.
#include <vector>

#include "harness/frontends/cuda/calls.hpp"
#include "harness/frontends/cuda/hints.hpp"
#include "harness/frontends/cuda/launches.hpp"

namespace samebits::stand_in {
namespace {

/// The arguments come one by one, or packed into a buffer that `extra` describes.
void launch_function(Device& device, CUfunction function, const CUlaunchConfig& launch,
                     void** arguments, void** extra) {
  std::vector<void*> unpacked;
  if (extra != nullptr && *extra != CU_LAUNCH_PARAM_END) {
    if (arguments != nullptr) throw Misuse(cudaErrorInvalidValue, "the arguments are given twice");
    char* buffer = nullptr;
    std::size_t size = 0;
    for (; *extra != CU_LAUNCH_PARAM_END; extra += 2) {
      if (address_of(*extra) == CU_LAUNCH_PARAM_BUFFER_POINTER_AS_INT)
        buffer = static_cast<char*>(extra[1]);
      if (address_of(*extra) == CU_LAUNCH_PARAM_BUFFER_SIZE_AS_INT)
        size = at(static_cast<std::size_t*>(extra[1]));
    }
    for (const Device::Parameter& parameter : device.parameters(function)) {
      if (parameter.offset + parameter.size > size)
        throw Misuse(cudaErrorInvalidValue, "{} bytes are too few for the arguments", size);
      unpacked.push_back(&at(buffer) + parameter.offset);
    }
    arguments = unpacked.data();
  }
  const LaunchConfig config{{launch.gridDimX, launch.gridDimY, launch.gridDimZ},
                            {launch.blockDimX, launch.blockDimY, launch.blockDimZ},
                            launch.sharedMemBytes};
  launch_with(device, function, config, launch.hStream, arguments, {launch.attrs, launch.numAttrs});
}

template <class Handle>
void list_kernels(Device& device, const void* handle, std::span<Handle> kernels) {
  Library& library = registry().library(handle);
  const std::vector<std::string_view> names = device.open(library).kernel_names();
  for (std::size_t index = 0; index < std::min(names.size(), kernels.size()); ++index)
    kernels[index] = registry().handle_of<Handle>(library.kernel(names[index]));
}

void find_global(Device& device, const void* library, const char* name, CUdeviceptr* address,
                 std::size_t* size) {
  const auto symbol = device.variable(registry().library(library), &at(name));
  if (address != nullptr) *address = symbol.address;
  if (size != nullptr) *size = symbol.size;
}

void find_parameter(Device& device, const void* kernel, std::size_t index, std::size_t* offset,
                    std::size_t* size) {
  const std::vector<Device::Parameter> all = device.parameters(kernel);
  if (index >= all.size()) throw Failure{cudaErrorInvalidValue};
  at(offset) = all[index].offset;
  if (size != nullptr) *size = all[index].size;
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
#pragma GCC visibility push(default)
extern "C" {

CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  return driver_call([&](Device& device) {
    at(module) = reinterpret_cast<CUmodule>(&device.load_library(image_in_memory(image)));
  });
}

CUresult cuModuleLoadDataEx(CUmodule* module, const void* image, unsigned count,
                            CUjit_option* options, void** values) {
  return driver_call([&](Device& device) {
    at(module) = reinterpret_cast<CUmodule>(
        &device.load_library(image_in_memory(image), obey_jit_options({options, count}, values)));
  });
}

CUresult cuModuleLoadFatBinary(CUmodule* module, const void* image) {
  return cuModuleLoadData(module, image);
}

CUresult cuModuleLoad(CUmodule* module, const char* path) {
  return driver_call([&](Device& device) {
    at(module) = reinterpret_cast<CUmodule>(&device.load_library(image_in_file(path)));
  });
}

CUresult cuModuleUnload(CUmodule module) {
  return driver_call([&](Device& device) { device.unload_library(registry().library(module)); },
                     Needs::driver);
}

CUresult cuModuleGetLoadingMode(CUmoduleLoadingMode* mode) {
  return driver_call([&](Device& /*device*/) { at(mode) = CU_MODULE_LAZY_LOADING; }, Needs::driver);
}

CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  return driver_call([&](Device& device) {
    at(function) =
        registry().handle_of<CUfunction>(device.find_kernel(registry().library(module), name));
  });
}

CUresult cuModuleGetFunctionCount(unsigned* count, CUmodule module) {
  return driver_call([&](Device& device) {
    at(count) =
        static_cast<unsigned>(device.open(registry().library(module)).kernel_names().size());
  });
}

CUresult cuModuleEnumerateFunctions(CUfunction* functions, unsigned count, CUmodule module) {
  return driver_call(
      [&](Device& device) { list_kernels(device, module, std::span(&at(functions), count)); });
}

CUresult cuModuleGetGlobal(CUdeviceptr* address, std::size_t* size, CUmodule module,
                           const char* name) {
  return driver_call([&](Device& device) { find_global(device, module, name, address, size); });
}

CUresult cuLibraryLoadData(CUlibrary* library, const void* image, CUjit_option* options,
                           void** values, unsigned count, CUlibraryOption* /*hints*/,
                           void** /*hint_values*/, unsigned /*hint_count*/) {
  return driver_call(
      [&](Device& device) {
        at(library) = reinterpret_cast<CUlibrary>(&device.load_library(
            image_in_memory(image), obey_jit_options({options, count}, values)));
      },
      Needs::driver);
}

CUresult cuLibraryLoadFromFile(CUlibrary* library, const char* path, CUjit_option* options,
                               void** values, unsigned count, CUlibraryOption* /*hints*/,
                               void** /*hint_values*/, unsigned /*hint_count*/) {
  return driver_call(
      [&](Device& device) {
        at(library) = reinterpret_cast<CUlibrary>(
            &device.load_library(image_in_file(path), obey_jit_options({options, count}, values)));
      },
      Needs::driver);
}

CUresult cuLibraryUnload(CUlibrary library) {
  return driver_call([&](Device& device) { device.unload_library(registry().library(library)); },
                     Needs::driver);
}

CUresult cuLibraryGetModule(CUmodule* module, CUlibrary library) {
  return driver_call([&](Device& /*device*/) {
    at(module) = reinterpret_cast<CUmodule>(&registry().library(library));
  });
}

CUresult cuLibraryGetKernel(CUkernel* kernel, CUlibrary library, const char* name) {
  return driver_call(
      [&](Device& device) {
        at(kernel) =
            registry().handle_of<CUkernel>(device.find_kernel(registry().library(library), name));
      },
      Needs::driver);
}

CUresult cuLibraryGetKernelCount(unsigned* count, CUlibrary library) {
  return driver_call(
      [&](Device& device) {
        at(count) =
            static_cast<unsigned>(device.open(registry().library(library)).kernel_names().size());
      },
      Needs::driver);
}

CUresult cuLibraryEnumerateKernels(CUkernel* kernels, unsigned count, CUlibrary library) {
  return driver_call(
      [&](Device& device) { list_kernels(device, library, std::span(&at(kernels), count)); },
      Needs::driver);
}

CUresult cuLibraryGetGlobal(CUdeviceptr* address, std::size_t* size, CUlibrary library,
                            const char* name) {
  return driver_call([&](Device& device) { find_global(device, library, name, address, size); });
}

CUresult cuLibraryGetManaged(CUdeviceptr* address, std::size_t* size, CUlibrary library,
                             const char* name) {
  return driver_call([&](Device& device) { find_global(device, library, name, address, size); },
                     Needs::driver);
}

CUresult cuKernelGetFunction(CUfunction* function, CUkernel kernel) {
  return driver_call([&](Device& /*device*/) {
    at(function) = registry().handle_of<CUfunction>(registry().kernel(kernel));
  });
}

CUresult cuKernelGetLibrary(CUlibrary* library, CUkernel kernel) {
  return driver_call(
      [&](Device& /*device*/) {
        at(library) = reinterpret_cast<CUlibrary>(registry().kernel(kernel).library);
      },
      Needs::driver);
}

CUresult cuKernelGetName(const char** name, CUkernel kernel) {
  return driver_call([&](Device& /*device*/) { at(name) = registry().kernel(kernel).name; },
                     Needs::driver);
}

CUresult cuKernelGetAttribute(int* value, CUfunction_attribute which, CUkernel kernel,
                              CUdevice /*card*/) {
  return driver_call([&](Device& device) { at(value) = device.kernel_attribute(kernel, which); },
                     Needs::driver);
}

CUresult cuKernelSetAttribute(CUfunction_attribute which, int value, CUkernel kernel,
                              CUdevice /*card*/) {
  return driver_call([&](Device& device) { device.set_kernel_attribute(kernel, which, value); },
                     Needs::driver);
}

CUresult cuKernelGetParamInfo(CUkernel kernel, std::size_t index, std::size_t* offset,
                              std::size_t* size) {
  return driver_call([&](Device& device) { find_parameter(device, kernel, index, offset, size); },
                     Needs::driver);
}

CUresult cuFuncGetModule(CUmodule* module, CUfunction function) {
  return driver_call([&](Device& /*device*/) {
    at(module) = reinterpret_cast<CUmodule>(registry().kernel(function).library);
  });
}

CUresult cuFuncGetName(const char** name, CUfunction function) {
  return driver_call([&](Device& /*device*/) { at(name) = registry().kernel(function).name; });
}

CUresult cuFuncLoad(CUfunction function) {
  return driver_call([&](Device& device) { device.loaded_kernel(function); });
}

CUresult cuFuncGetAttribute(int* value, CUfunction_attribute which, CUfunction function) {
  return driver_call([&](Device& device) { at(value) = device.kernel_attribute(function, which); });
}

CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute which, int value) {
  return driver_call([&](Device& device) { device.set_kernel_attribute(function, which, value); });
}

CUresult cuFuncGetParamInfo(CUfunction function, std::size_t index, std::size_t* offset,
                            std::size_t* size) {
  return driver_call(
      [&](Device& device) { find_parameter(device, function, index, offset, size); });
}

/// The emulator has no cache to configure.
CUresult cuFuncSetCacheConfig(CUfunction function, CUfunc_cache preference) {
  return driver_call([&](Device& /*device*/) {
    registry().kernel(function);
    check_cache_preference(&preference);
  });
}

CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, CUfunction function, int threads,
                                                     std::size_t shared_bytes) {
  return driver_call(
      [&](Device& device) { at(blocks) = device.occupancy(function, threads, shared_bytes); });
}

CUresult cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* blocks, CUfunction function,
                                                              int threads, std::size_t shared_bytes,
                                                              unsigned /*flags*/) {
  return driver_call(
      [&](Device& device) { at(blocks) = device.occupancy(function, threads, shared_bytes); });
}

/// The largest block that fills an SM best. The program's function runs outside the stand-in's
/// turn.
CUresult cuOccupancyMaxPotentialBlockSize(int* grid, int* block, CUfunction function,
                                          CUoccupancyB2DSize shared_bytes_for,
                                          std::size_t shared_bytes, int limit) {
  int most = 0;
  int multiprocessors = 0;
  CUresult code = driver_call([&](Device& device) {
    most = device.kernel_attribute(function, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
    multiprocessors = device.card(device.selected()).model->multiprocessors;
    at(grid) = at(block) = 0;
  });
  for (int threads = limit > 0 ? std::min(limit, most) : most; threads > 0 && code == CUDA_SUCCESS;
       threads = (threads - 1) / 32 * 32) {
    int blocks = 0;
    code = cuOccupancyMaxActiveBlocksPerMultiprocessor(
        &blocks, function, threads,
        shared_bytes_for != nullptr ? shared_bytes_for(threads) : shared_bytes);
    if (blocks * multiprocessors * threads <= *grid * *block) continue;
    *grid = blocks * multiprocessors;
    *block = threads;
  }
  return code;
}

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                        CUstream stream, void** arguments, void** extra) {
  return driver_call([&](Device& device) {
    launch_function(device, function,
                    {grid_x, grid_y, grid_z, block_x, block_y, block_z, shared_bytes, stream},
                    arguments, extra);
  });
}

CUresult cuLaunchKernelEx(const CUlaunchConfig* launch, CUfunction function, void** arguments,
                          void** extra) {
  return driver_call(
      [&](Device& device) { launch_function(device, function, at(launch), arguments, extra); });
}

CUresult cuLaunchCooperativeKernel(CUfunction function, unsigned grid_x, unsigned grid_y,
                                   unsigned grid_z, unsigned block_x, unsigned block_y,
                                   unsigned block_z, unsigned shared_bytes, CUstream stream,
                                   void** arguments) {
  return driver_call([&](Device& device) {
    const LaunchConfig config{.grid = {grid_x, grid_y, grid_z},
                              .block = {block_x, block_y, block_z},
                              .shared_bytes = shared_bytes,
                              .is_cooperative = true};
    device.launch(function, config, stream, arguments);
  });
}

}  // extern "C"
#pragma GCC visibility pop
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

}  // namespace samebits::stand_in
