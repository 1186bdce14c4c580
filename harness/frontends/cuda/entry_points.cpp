// The functions that hand out the driver's other functions by name.
#include <dlfcn.h>

#include <array>

#include "harness/frontends/cuda/calls.hpp"
#include "harness/frontends/cuda/loaded_objects.hpp"

namespace samebits::stand_in {
namespace {

/// A function's newest version, unless the program was built before its arguments changed.
void* driver_function(const char* name, int cuda_version) {
  struct Change {
    std::string_view name;
    int before;
    int version;
  };
  static constexpr auto changes = std::to_array<Change>({
      {"cuCtxCreate", 11040, 2},
      {"cuCtxCreate", 12050, 3},
      {"cuCtxGetDevice", 13000, 1},
      {"cuCtxSynchronize", 13000, 1},
      {"cuGetProcAddress", 12000, 1},
      {"cuMemAdvise", 12020, 1},
      {"cuMemPrefetchAsync", 12020, 1},
      {"cuStreamGetCtx", 12050, 1},
  });
  const auto* const change = std::ranges::find_if(
      changes, [&](const Change& one) { return one.name == name && cuda_version < one.before; });

  static void* const self = dlopen(object_at(&changes).c_str(), RTLD_LAZY | RTLD_NOLOAD);
  for (int version = change != changes.end() ? change->version : 4; version > 1; --version) {
    if (void* const found = dlsym(self, formatted("{}_v{}", name, version).c_str())) return found;
  }
  return std::string_view(name).starts_with("cu") ? dlsym(self, name) : nullptr;
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
#pragma GCC visibility push(default)
extern "C" {

CUresult cuGetProcAddress(const char* name, void** function, int cuda_version, cuuint64_t /*flags*/,
                          CUdriverProcAddressQueryResult* status) {
  if (name == nullptr || function == nullptr) return CUDA_ERROR_INVALID_VALUE;
  *function = driver_function(name, cuda_version);
  if (status != nullptr)
    *status =
        *function != nullptr ? CU_GET_PROC_ADDRESS_SUCCESS : CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
  return CUDA_SUCCESS;
}

#undef cuGetProcAddress
CUresult cuGetProcAddress(const char* name, void** function, int cuda_version, cuuint64_t flags) {
  const CUresult code = cuGetProcAddress_v2(name, function, cuda_version, flags, nullptr);
  return code == CUDA_SUCCESS && *function == nullptr ? CUDA_ERROR_NOT_FOUND : code;
}

cudaError_t cudaGetDriverEntryPointByVersion(const char* name, void** function,
                                             unsigned cuda_version, unsigned long long flags,
                                             cudaDriverEntryPointQueryResult* status) {
  // The runtime starts the driver, so the program may call the function without cuInit.
  const cudaError_t code = runtime_call(
      [&](Device& /*device*/) {
        at(name);
        at(function);
      },
      Needs::driver);
  if (code != cudaSuccess) return code;
  cuGetProcAddress_v2(name, function, static_cast<int>(cuda_version), flags,
                      reinterpret_cast<CUdriverProcAddressQueryResult*>(status));
  return cudaSuccess;
}

cudaError_t cudaGetDriverEntryPoint(const char* name, void** function, unsigned long long flags,
                                    cudaDriverEntryPointQueryResult* status) {
  return cudaGetDriverEntryPointByVersion(name, function, 12000, flags, status);
}

}  // extern "C"
#pragma GCC visibility pop
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

}  // namespace samebits::stand_in
