// What the code that nvcc generates calls before main(), as crt/host_runtime.h declares it. A
// framework registers tens of thousands of kernels, so this only notes their names.
#include "harness/frontends/cuda/calls.hpp"

namespace samebits::stand_in {
namespace {

Library& registered_library(void** handle) { return *reinterpret_cast<Library*>(handle); }

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
#pragma GCC visibility push(default)
extern "C" {

void** __cudaRegisterFatBinary(void* wrapper) {
  const std::unique_lock lock = take_turn();
  if (!lock) return nullptr;
  return reinterpret_cast<void**>(&registry().add(std::make_unique<Library>(wrapper)));
}

void __cudaRegisterFatBinaryEnd(void** /*handle*/) {}

void __cudaUnregisterFatBinary(void** handle) {
  const std::unique_lock lock = take_turn();
  if (!lock) return;
  if (Device* const device = existing_device()) {
    device->unload_library(registered_library(handle));
  } else {
    registry().remove(registered_library(handle));
  }
}

void __cudaRegisterFunction(void** handle, const char* on_host, char* /*function*/,
                            const char* name, int /*thread_limit*/, uint3* /*thread*/,
                            uint3* /*block*/, dim3* /*block_size*/, dim3* /*grid_size*/,
                            int* /*warp_size*/) {
  const std::unique_lock lock = take_turn();
  if (lock) registry().add_kernel(on_host, registered_library(handle).kernel(name));
}

void __cudaRegisterVar(void** handle, char* on_host, char* /*address*/, const char* name,
                       int /*is_external*/, std::size_t /*size*/, int /*is_constant*/,
                       int /*is_global*/) {
  const std::unique_lock lock = take_turn();
  if (lock) registry().add_variable(on_host, registered_library(handle), name);
}

void __cudaRegisterManagedVar(void** handle, void** pointer, char* /*address*/, const char* name,
                              int /*is_external*/, std::size_t /*size*/, int /*is_constant*/,
                              int /*is_global*/) {
  const std::unique_lock lock = take_turn();
  if (lock) registered_library(handle).managed_pointers.emplace(name, pointer);
}

/// The host's code calls this before it first touches a managed variable.
char __cudaInitModule(void** handle) {
  const cudaError_t code = runtime_call(
      [&](Device& device) {
        Library& library = registered_library(handle);
        for (const auto& [name, pointer] : library.managed_pointers)
          *pointer = pointer_to(device.variable(library, name).address);
      },
      Needs::driver);
  return static_cast<char>(code == cudaSuccess);
}

}  // extern "C"
#pragma GCC visibility pop
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

}  // namespace samebits::stand_in
