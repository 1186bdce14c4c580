// A CUDA driver whose GPU is the emulator, so that tests can run the `cuda` backend's host code.
// test_machine.hpp says how to choose its GPUs and their faults.
#pragma GCC visibility push(default)
#include <cuda.h>
#pragma GCC visibility pop

#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <list>
#include <map>
#include <mutex>
#include <string_view>

#include "harness/core/error.hpp"
#include "harness/core/quantities.hpp"
#include "harness/emulator/emulator.hpp"
#include "suites/support/test_machine.hpp"

namespace {

namespace emulator = samebits::emulator;

using samebits::test::cards;
using samebits::test::TestGpu;
using samebits::test::variable;

/// As CUDA chooses them: entries count up to the first that fits nothing, and a MIG instance is
/// shown alone. It is read once, so a process cannot change its mind.
std::vector<const TestGpu*> find_visible() {
  std::vector<const TestGpu*> visible;
  for (const std::string_view entry :
       samebits::split(variable("CUDA_VISIBLE_DEVICES", "0,1,2,3,4,5"), ',')) {
    const TestGpu* found = nullptr;
    for (std::size_t index = 0; index < cards().size() && !entry.empty(); ++index) {
      const TestGpu& card = cards()[index];
      if (entry == std::to_string(index) || card.uuid().starts_with(entry)) found = &card;
      for (const TestGpu& instance : card.instances) {
        if (instance.uuid().starts_with(entry)) return {&instance};
      }
    }
    if (found == nullptr) break;
    if (!found->instances.empty()) return {found->instances.data()};
    visible.push_back(found);
  }
  return visible;
}

const std::vector<const TestGpu*>& visible() {
  static const std::vector<const TestGpu*> gpus = find_visible();
  return gpus;
}

/// What a CUfunction points to.
struct LoadedKernel {
  emulator::Module* module;
  const emulator::KernelInfo* info;
};

/// What a CUmodule points to.
struct LoadedModule {
  LoadedModule(std::string_view ptx, emulator::GlobalMemory& memory)
      : module(emulator::Ptx::parse(ptx), memory) {}

  emulator::Module module;
  std::map<std::string, LoadedKernel> kernels;
};

/// samebits opens one GPU in a process. Its streams take turns here.
struct Context {
  std::mutex mutex;
  const TestGpu* device = nullptr;
  emulator::GlobalMemory memory;
  std::map<CUdeviceptr, std::size_t> sizes;
  std::list<LoadedModule> modules;
  unsigned loads = 0;
  CUresult sticky_error = CUDA_SUCCESS;
  unsigned launches = 0;
} gpu;

thread_local CUcontext current_context = nullptr;

bool has_fault(std::string_view name) {
  return gpu.device != nullptr ? gpu.device->has_fault(name)
                               : variable("SAMEBITS_TEST_FAULT") == name;
}

/// Allocations beyond SAMEBITS_TEST_MEMORY fail, while the GPU claims to have plenty.
bool has_room_for(std::size_t size) {
  const std::scoped_lock lock(gpu.mutex);
  for (const auto& [address, taken] : gpu.sizes) size += taken;
  return size <= samebits::parse_bytes("memory", variable("SAMEBITS_TEST_MEMORY", "16G"));
}

/// As on a real driver, a thread needs a context, and a kernel's fault fails every later call.
template <class Action>
CUresult in_context(Action action) noexcept {
  if (current_context == nullptr) return CUDA_ERROR_INVALID_CONTEXT;
  const std::scoped_lock lock(gpu.mutex);
  if (gpu.sticky_error != CUDA_SUCCESS) return gpu.sticky_error;
  try {
    action();
    return CUDA_SUCCESS;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "test driver: %s\n", error.what());
    return CUDA_ERROR_INVALID_VALUE;
  }
}

/// A fatbin's header ends with the size of what follows, and the PTX is in there as text.
std::string_view ptx_in(const void* image) {
  constexpr std::size_t header_bytes = 16;
  const auto* const bytes = static_cast<const char*>(image);
  if (!std::string_view(bytes).starts_with("\x50\xED\x55\xBA")) return bytes;
  std::uint64_t size = 0;
  std::memcpy(&size, bytes + header_bytes - sizeof size, sizeof size);
  const std::string_view contents(bytes + header_bytes, size);
  const std::string_view rest = contents.substr(contents.find(".version "));
  return rest.substr(0, rest.find('\0'));
}

/// Every kernel's argument starts with the address of its output.
void damage_output(const void* argument) {
  std::uint64_t out = 0;
  std::memcpy(&out, argument, sizeof out);
  if (has_fault("bit-flip") || (has_fault("intermittent") && gpu.launches % 3 == 0)) {
    // One bit in each page, but not in the guard page that ends the allocation.
    constexpr std::uint64_t page = 4096;
    for (std::uint64_t at = out + 32; gpu.memory.find(at, 1) != nullptr; at += page) {
      *gpu.memory.find(at, 1) ^= std::byte{1};
      if (gpu.memory.find(at + (2 * page), 1) == nullptr) break;
    }
  }
  if (has_fault("underrun") && gpu.launches > 1) gpu.memory.at(out - 1, 1)[0] = std::byte{0};
}

CUresult launch(CUfunction function, samebits::LaunchConfig config, void** parameters) {
  config.tolerates_unspecified_results = true;
  return in_context([&] {
    ++gpu.launches;
    while (has_fault("hang") && gpu.launches == 5) pause();
    if (has_fault("crash") && gpu.launches == 5) std::raise(SIGKILL);
    if (has_fault("unwritten")) return;
    const auto& kernel = *reinterpret_cast<const LoadedKernel*>(function);
    std::vector<samebits::Bytes> arguments;
    for (const emulator::KernelInfo::Parameter& parameter : kernel.info->parameters) {
      const auto* const bytes = static_cast<const std::byte*>(parameters[arguments.size()]);
      arguments.emplace_back(bytes, bytes + parameter.size);
    }
    try {
      kernel.module->launch(kernel.info->entry, config, arguments);
      damage_output(parameters[0]);
    } catch (const samebits::KernelFault&) {
      gpu.sticky_error = CUDA_ERROR_ILLEGAL_ADDRESS;
    }
    if (has_fault("failed-launch")) gpu.sticky_error = CUDA_ERROR_ILLEGAL_ADDRESS;
  });
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
extern "C" {

/// The backend looks for this, and then never calls the device hardware.
[[gnu::visibility("default")]] void samebits_test_driver() {}

CUresult cuInit(unsigned /*flags*/) {
  if (has_fault("broken-driver")) return CUDA_ERROR_SYSTEM_DRIVER_MISMATCH;
  return has_fault("no-device") || visible().empty() ? CUDA_ERROR_NO_DEVICE : CUDA_SUCCESS;
}

CUresult cuDriverGetVersion(int* version) {
  *version = CUDA_VERSION;
  return CUDA_SUCCESS;
}

CUresult cuGetErrorString(CUresult error, const char** text) {
  *text = "an error in the test driver";
  if (error == CUDA_ERROR_OUT_OF_MEMORY) *text = "out of memory";
  if (error == CUDA_ERROR_ILLEGAL_ADDRESS) *text = "an illegal memory access was encountered";
  if (error == CUDA_ERROR_UNSUPPORTED_PTX_VERSION)
    *text = "the provided PTX was compiled with an unsupported toolchain";
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int* count) {
  *count = static_cast<int>(visible().size());
  return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice* device, int ordinal) {
  *device = ordinal;
  if (ordinal >= std::ssize(visible())) return CUDA_ERROR_INVALID_DEVICE;
  while (visible()[ordinal]->has_fault("hang-at-start")) pause();
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char* name, int size, CUdevice device) {
  std::snprintf(name, size, "samebits test driver%s",
                visible().at(device)->is_instance() ? " MIG instance" : "");
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetUuid(CUuuid* uuid, CUdevice device) {
  std::ranges::fill(uuid->bytes, visible().at(device)->identity);
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute which, CUdevice device) {
  const samebits::Gpu& model = *visible().at(device)->model;
  const std::vector<std::string_view> capability = samebits::split(model.capability, '.');
  const std::map<CUdevice_attribute, int> attributes{
      {CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, model.multiprocessors},
      {CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR, model.threads_per_multiprocessor},
      {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, std::stoi(std::string(capability.at(0)))},
      {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, std::stoi(std::string(capability.at(1)))}};
  *value = attributes.at(which);
  return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
  gpu.device = visible().at(device);
  *context = reinterpret_cast<CUcontext>(&gpu);
  return has_fault("exclusive") ? CUDA_ERROR_DEVICE_UNAVAILABLE : CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease(CUdevice /*device*/) { return CUDA_SUCCESS; }

CUresult cuCtxSetCurrent(CUcontext context) {
  current_context = context;
  return CUDA_SUCCESS;
}

CUresult cuStreamCreate(CUstream* stream, unsigned /*flags*/) {
  return in_context([&] { *stream = reinterpret_cast<CUstream>(&gpu); });
}

CUresult cuStreamDestroy(CUstream /*stream*/) { return CUDA_SUCCESS; }

CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  if (has_fault("old-driver")) return CUDA_ERROR_UNSUPPORTED_PTX_VERSION;
  if (has_fault("second-load") && gpu.loads > 0) return CUDA_ERROR_OUT_OF_MEMORY;
  return in_context([&] {
    ++gpu.loads;
    *module = reinterpret_cast<CUmodule>(&gpu.modules.emplace_back(ptx_in(image), gpu.memory));
  });
}

CUresult cuModuleUnload(CUmodule module) {
  return in_context([&] {
    gpu.modules.remove_if(
        [&](const auto& loaded) { return &loaded == static_cast<void*>(module); });
  });
}

CUresult cuFuncSetAttribute(CUfunction /*function*/, CUfunction_attribute /*which*/,
                            int /*value*/) {
  return in_context([] {});
}

CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  return in_context([&] {
    auto& [loaded, kernels] = *reinterpret_cast<LoadedModule*>(module);
    const LoadedKernel kernel{&loaded, &loaded.kernel(name)};
    *function = reinterpret_cast<CUfunction>(&(kernels[name] = kernel));
  });
}

CUresult cuModuleGetGlobal(CUdeviceptr* address, std::size_t* size, CUmodule module,
                           const char* name) {
  bool is_known = !has_fault("hidden-variables");
  const CUresult result = in_context([&] {
    try {
      const auto symbol = reinterpret_cast<LoadedModule*>(module)->module.variable(name);
      *address = symbol.address;
      *size = symbol.size;
    } catch (const emulator::NotModelled&) {
      is_known = false;
    }
  });
  return is_known ? result : CUDA_ERROR_NOT_FOUND;
}

CUresult cuMemGetInfo(std::size_t* free, std::size_t* total) {
  *total = std::size_t{16} << 30;
  return in_context([&] { *free = has_fault("busy") ? 5 << 20 : *total; });
}

CUresult cuMemAlloc(CUdeviceptr* address, std::size_t size) {
  if (has_fault("out-of-memory") || !has_room_for(size)) return CUDA_ERROR_OUT_OF_MEMORY;
  return in_context([&] {
    *address = gpu.memory.allocate(size);
    gpu.sizes[*address] = size;
    // Poisoning is the backend's job.
    std::ranges::fill(gpu.memory.at(*address, size), std::byte{0});
  });
}

CUresult cuMemFree(CUdeviceptr address) {
  return in_context([&] {
    gpu.memory.release(address);
    gpu.sizes.erase(address);
  });
}

CUresult cuMemsetD8Async(CUdeviceptr address, unsigned char value, std::size_t size,
                         CUstream /*stream*/) {
  return in_context([&] { std::memset(gpu.memory.at(address, size).data(), value, size); });
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void* from, std::size_t size,
                           CUstream /*stream*/) {
  return in_context([&] { std::memcpy(gpu.memory.at(to, size).data(), from, size); });
}

CUresult cuMemcpyDtoHAsync(void* to, CUdeviceptr from, std::size_t size, CUstream /*stream*/) {
  return in_context([&] { std::memcpy(to, gpu.memory.at(from, size).data(), size); });
}

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                        CUstream /*stream*/, void** parameters, void** /*extra*/) {
  return launch(function, {{grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, shared_bytes},
                parameters);
}

CUresult cuLaunchCooperativeKernel(CUfunction function, unsigned grid_x, unsigned grid_y,
                                   unsigned grid_z, unsigned block_x, unsigned block_y,
                                   unsigned block_z, unsigned shared_bytes, CUstream /*stream*/,
                                   void** parameters) {
  return launch(function,
                {{grid_x, grid_y, grid_z},
                 {block_x, block_y, block_z},
                 shared_bytes,
                 /*is_cooperative=*/true},
                parameters);
}

CUresult cuStreamSynchronize(CUstream /*stream*/) {
  return in_context([] {});
}

}  // extern "C"
// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
