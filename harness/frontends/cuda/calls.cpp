#include "harness/frontends/cuda/calls.hpp"

#include <pthread.h>

#include <cstdio>
#include <new>

namespace samebits::stand_in {
namespace {

std::mutex turn;
Device* the_device = nullptr;
bool is_forked = false;
thread_local bool is_in_host_function = false;

enum class Interface { runtime, driver };

/// As with NVIDIA's driver, a child that is forked after this cannot use CUDA until it calls exec.
Device* find_device() {
  static const bool is_there = [] {
    try {
      the_device = make_device().release();
    } catch (const std::exception& error) {
      std::fprintf(stderr, "samebits: %s\n", error.what());
    }
    pthread_atfork(nullptr, nullptr, [] { is_forked = true; });
    return the_device != nullptr;
  }();
  return is_there ? the_device : nullptr;
}

[[gnu::destructor]] void synchronize_at_exit() {
  const std::unique_lock lock(turn, std::try_to_lock);
  if (lock && !is_forked && the_device != nullptr) the_device->synchronize();
}

void prepare(Device& device, Interface interface, Needs needs) {
  if (is_in_host_function)
    throw Misuse(cudaErrorNotPermitted, "a host function or a stream's callback may not call CUDA");
  if (interface == Interface::runtime) device.is_started = true;
  if (needs != Needs::nothing && !device.is_started) throw Failure{cudaErrorInitializationError};
  if (needs != Needs::context) return;
  ThreadStack<CUcontext>& contexts = context_stack();
  if (interface == Interface::runtime) {
    if (contexts.size == 0) contexts.push(Device::primary_context());
    if (contexts.top() == Device::primary_context()) device.retain_for_runtime();
  }
  device.require_context(contexts.top());
  if (device.sticky_error != cudaSuccess) throw Failure{device.sticky_error};
}

/// Destructors in such a child often call CUDA, harmlessly. A launch that is lost is a fault.
cudaError_t fail_after_fork(std::string_view name) {
  const bool launches =
      name.find("Launch") != std::string_view::npos || name == "__cudaPushCallConfiguration";
  if (launches && the_device != nullptr)
    the_device->recorder.fault("a launch", "the process was forked after its parent had used CUDA");
  return cudaErrorInitializationError;
}

cudaError_t call(Work work, Interface interface, Needs needs, const char* name) {
  const std::unique_lock lock = take_turn();
  if (!lock) return fail_after_fork(name);
  Device* const device = find_device();
  if (device == nullptr) return cudaErrorNoDevice;
  try {
    device->enter(name);
    prepare(*device, interface, needs);
    work(*device);
    return cudaSuccess;
  } catch (const Failure& failure) {
    return failure.code;
  } catch (const Misuse& misuse) {
    device->recorder.fault(name, misuse.what());
    return misuse.code;
  } catch (const Refusal& refusal) {
    device->recorder.refuse(refusal.name, refusal.reason);
    return refusal.code;
  } catch (const std::bad_alloc&) {
    device->recorder.refuse(name, "this machine is out of memory. Run a smaller case");
    return cudaErrorMemoryAllocation;
  } catch (const std::exception& error) {
    device->recorder.refuse(name, error.what());
    return cudaErrorNotSupported;
  }
}

}  // namespace

/// The linker sends the library's own calls of __cxa_atexit here, so none of its static objects is
/// ever destroyed. The program's destructors and exit handlers may still call CUDA.
extern "C" int __wrap___cxa_atexit(void (* /*destroy*/)(void*), void* /*object*/, void* /*owner*/) {
  return 0;
}

cudaError_t runtime_call(Work work, Needs needs, const char* name) {
  const cudaError_t code = call(work, Interface::runtime, needs, name);
  if (code != cudaSuccess) last_error() = code;
  return code;
}

/// The two interfaces number their errors alike, but the runtime has a few more.
CUresult driver_call(Work work, Needs needs, const char* name) {
  switch (const cudaError_t code = call(work, Interface::driver, needs, name)) {
    case cudaErrorInvalidConfiguration:
    case cudaErrorInvalidPitchValue:
      return CUDA_ERROR_INVALID_VALUE;
    case cudaErrorInvalidDeviceFunction:
      return CUDA_ERROR_INVALID_HANDLE;
    default:
      return static_cast<CUresult>(code);
  }
}

InHostFunction::InHostFunction() { is_in_host_function = true; }
InHostFunction::~InHostFunction() { is_in_host_function = false; }

std::unique_lock<std::mutex> take_turn() {
  return is_forked ? std::unique_lock<std::mutex>() : std::unique_lock(turn);
}

Device* existing_device() { return the_device; }

cudaError_t& last_error() {
  thread_local cudaError_t code = cudaSuccess;
  return code;
}

ThreadStack<CUcontext>& context_stack() {
  thread_local ThreadStack<CUcontext> contexts{};
  return contexts;
}

}  // namespace samebits::stand_in
