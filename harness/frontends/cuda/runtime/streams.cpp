// The runtime's streams and events. Their work is always done, so every query succeeds.
#include "harness/frontends/cuda/calls.hpp"

namespace samebits::stand_in {

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
#pragma GCC visibility push(default)
extern "C" {

cudaError_t cudaDeviceGetStreamPriorityRange(int* least, int* greatest) {
  return runtime_call([&](Device& /*device*/) {
    if (least != nullptr) *least = 0;
    if (greatest != nullptr) *greatest = greatest_stream_priority;
  });
}

cudaError_t cudaStreamCreateWithPriority(cudaStream_t* stream, unsigned flags, int priority) {
  return runtime_call([&](Device& device) { at(stream) = device.create_stream(flags, priority); });
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags) {
  return cudaStreamCreateWithPriority(stream, flags, 0);
}

cudaError_t cudaStreamCreate(cudaStream_t* stream) { return cudaStreamCreateWithFlags(stream, 0); }

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  return runtime_call([&](Device& device) { device.streams.remove(stream); });
}

cudaError_t cudaStreamGetFlags(cudaStream_t stream, unsigned* flags) {
  return runtime_call([&](Device& device) { at(flags) = device.streams[stream].flags; });
}

cudaError_t cudaStreamGetPriority(cudaStream_t stream, int* priority) {
  return runtime_call([&](Device& device) { at(priority) = device.streams[stream].priority; });
}

cudaError_t cudaStreamGetId(cudaStream_t stream, unsigned long long* id) {
  return runtime_call([&](Device& device) {
    device.streams[stream];
    at(id) = address_of(stream);
  });
}

cudaError_t cudaStreamGetDevice(cudaStream_t stream, int* ordinal) {
  return runtime_call([&](Device& device) {
    device.streams[stream];
    at(ordinal) = device.selected();
  });
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  return runtime_call([&](Device& device) { device.synchronize(stream); });
}

cudaError_t cudaStreamQuery(cudaStream_t stream) {
  return runtime_call([&](Device& device) { device.synchronize(stream); });
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned /*flags*/) {
  return runtime_call([&](Device& device) {
    device.streams[stream];
    device.events[event];
  });
}

/// The function runs outside the stand-in's turn, since it may wait for another thread.
cudaError_t cudaLaunchHostFunc(cudaStream_t stream, cudaHostFn_t function, void* data) {
  const cudaError_t code = runtime_call([&](Device& device) {
    at(function);
    device.synchronize(stream);
  });
  if (code != cudaSuccess) return code;
  const InHostFunction inside;
  function(data);
  return code;
}

cudaError_t cudaStreamAddCallback(cudaStream_t stream, cudaStreamCallback_t function, void* data,
                                  unsigned /*flags*/) {
  const cudaError_t code = runtime_call([&](Device& device) {
    at(function);
    device.synchronize(stream);
  });
  if (code != cudaSuccess) return code;
  const InHostFunction inside;
  function(stream, code, data);
  return code;
}

// A capture is refused when it begins, so none is ever under way. Programs ask all the same.

cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus* status) {
  return runtime_call([&](Device& device) {
    device.streams[stream];
    at(status) = cudaStreamCaptureStatusNone;
  });
}

/// The arguments after `status` differ between versions, and mean something only in a capture.
cudaError_t cudaStreamGetCaptureInfo(cudaStream_t stream, cudaStreamCaptureStatus* status,
                                     unsigned long long* /*id*/, cudaGraph_t* /*graph*/,
                                     const cudaGraphNode_t** /*dependencies*/,
                                     const cudaGraphEdgeData** /*edges*/, std::size_t* /*count*/) {
  return cudaStreamIsCapturing(stream, status);
}

cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode* mode) {
  return runtime_call(
      [&](Device& /*device*/) {
        thread_local cudaStreamCaptureMode current = cudaStreamCaptureModeGlobal;
        std::swap(current, at(mode));
      },
      Needs::driver);
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned flags) {
  return runtime_call([&](Device& device) { at(event) = device.events.add({flags}); });
}

cudaError_t cudaEventCreate(cudaEvent_t* event) { return cudaEventCreateWithFlags(event, 0); }

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  return runtime_call([&](Device& device) { device.events.remove(event); });
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  return runtime_call([&](Device& device) { device.record(event, stream); });
}

cudaError_t cudaEventRecordWithFlags(cudaEvent_t event, cudaStream_t stream, unsigned /*flags*/) {
  return runtime_call([&](Device& device) { device.record(event, stream); });
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  return runtime_call([&](Device& device) {
    device.events[event];
    device.synchronize();
  });
}

cudaError_t cudaEventQuery(cudaEvent_t event) {
  return runtime_call([&](Device& device) {
    device.events[event];
    device.synchronize();
  });
}

cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t start, cudaEvent_t end) {
  return runtime_call(
      [&](Device& device) { at(milliseconds) = device.elapsed_milliseconds(start, end); });
}

}  // extern "C"
#pragma GCC visibility pop
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

}  // namespace samebits::stand_in
