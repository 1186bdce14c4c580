// The driver's streams and events. Their work is always done, so every query succeeds.
#include "harness/frontends/cuda/calls.hpp"

namespace samebits::stand_in {

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
#pragma GCC visibility push(default)
extern "C" {

CUresult cuCtxGetStreamPriorityRange(int* least, int* greatest) {
  return driver_call([&](Device& /*device*/) {
    if (least != nullptr) *least = 0;
    if (greatest != nullptr) *greatest = greatest_stream_priority;
  });
}

CUresult cuStreamCreateWithPriority(CUstream* stream, unsigned flags, int priority) {
  return driver_call([&](Device& device) { at(stream) = device.create_stream(flags, priority); });
}

CUresult cuStreamCreate(CUstream* stream, unsigned flags) {
  return cuStreamCreateWithPriority(stream, flags, 0);
}

CUresult cuStreamDestroy(CUstream stream) {
  return driver_call([&](Device& device) { device.streams.remove(stream); }, Needs::driver);
}

CUresult cuStreamGetFlags(CUstream stream, unsigned* flags) {
  return driver_call([&](Device& device) { at(flags) = device.streams[stream].flags; });
}

CUresult cuStreamGetPriority(CUstream stream, int* priority) {
  return driver_call([&](Device& device) { at(priority) = device.streams[stream].priority; });
}

CUresult cuStreamGetId(CUstream stream, unsigned long long* id) {
  return driver_call([&](Device& device) {
    device.streams[stream];
    at(id) = address_of(stream);
  });
}

CUresult cuStreamGetDevice(CUstream stream, CUdevice* card) {
  return driver_call([&](Device& device) {
    device.streams[stream];
    at(card) = device.selected();
  });
}

CUresult cuStreamGetCtx(CUstream stream, CUcontext* context) {
  return driver_call([&](Device& device) {
    device.streams[stream];
    at(context) = context_stack().top();
  });
}

CUresult cuStreamSynchronize(CUstream stream) {
  return driver_call([&](Device& device) { device.synchronize(stream); });
}

CUresult cuStreamQuery(CUstream stream) {
  return driver_call([&](Device& device) { device.synchronize(stream); });
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned /*flags*/) {
  return driver_call([&](Device& device) {
    device.streams[stream];
    device.events[event];
  });
}

/// The function runs outside the stand-in's turn, since it may wait for another thread.
CUresult cuLaunchHostFunc(CUstream stream, CUhostFn function, void* data) {
  const CUresult code = driver_call([&](Device& device) {
    at(function);
    device.synchronize(stream);
  });
  if (code != CUDA_SUCCESS) return code;
  const InHostFunction inside;
  function(data);
  return code;
}

CUresult cuStreamAddCallback(CUstream stream, CUstreamCallback function, void* data,
                             unsigned /*flags*/) {
  const CUresult code = driver_call([&](Device& device) {
    at(function);
    device.synchronize(stream);
  });
  if (code != CUDA_SUCCESS) return code;
  const InHostFunction inside;
  function(stream, code, data);
  return code;
}

// A capture is refused when it begins, so none is ever under way. Programs ask all the same.

CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus* status) {
  return driver_call(
      [&](Device& device) {
        device.streams[stream];
        at(status) = CU_STREAM_CAPTURE_STATUS_NONE;
      },
      Needs::driver);
}

/// The arguments after `status` differ between versions, and mean something only in a capture.
CUresult cuStreamGetCaptureInfo(CUstream stream, CUstreamCaptureStatus* status, cuuint64_t* /*id*/,
                                CUgraph* /*graph*/, const CUgraphNode** /*dependencies*/,
                                const CUgraphEdgeData** /*edges*/, std::size_t* /*count*/) {
  return cuStreamIsCapturing(stream, status);
}

CUresult cuEventCreate(CUevent* event, unsigned flags) {
  return driver_call([&](Device& device) { at(event) = device.events.add({flags}); });
}

CUresult cuEventDestroy(CUevent event) {
  return driver_call([&](Device& device) { device.events.remove(event); }, Needs::driver);
}

CUresult cuEventRecord(CUevent event, CUstream stream) {
  return driver_call([&](Device& device) { device.record(event, stream); });
}

CUresult cuEventRecordWithFlags(CUevent event, CUstream stream, unsigned /*flags*/) {
  return driver_call([&](Device& device) { device.record(event, stream); });
}

CUresult cuEventSynchronize(CUevent event) {
  return driver_call([&](Device& device) {
    device.events[event];
    device.synchronize();
  });
}

CUresult cuEventQuery(CUevent event) {
  return driver_call([&](Device& device) {
    device.events[event];
    device.synchronize();
  });
}

CUresult cuEventElapsedTime(float* milliseconds, CUevent start, CUevent end) {
  return driver_call(
      [&](Device& device) { at(milliseconds) = device.elapsed_milliseconds(start, end); });
}

}  // extern "C"
#pragma GCC visibility pop
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

}  // namespace samebits::stand_in
