// The names and descriptions of error codes.
#include "harness/frontends/cuda/failures.hpp"

// Symbols.cmake generates these from the toolkit's headers. They return null for an unknown code.
extern "C" const char* samebits_runtime_error_name(int code);
extern "C" const char* samebits_driver_error_name(int code);

namespace samebits::stand_in {
namespace {

/// For the codes that the stand-in returns most. Programs look for these words: PyTorch for "out of
/// memory". The others are described by their names.
const char* description_of(int code, const char* name) {
  switch (code) {
    case cudaSuccess:
      return "no error";
    case cudaErrorInvalidValue:
      return "invalid argument";
    case cudaErrorMemoryAllocation:
      return "out of memory";
    case cudaErrorInitializationError:
      return "initialization error";
    case cudaErrorInvalidConfiguration:
      return "invalid configuration argument";
    case cudaErrorInvalidDevice:
      return "invalid device ordinal";
    case cudaErrorNoKernelImageForDevice:
      return "no kernel image is available for execution on the device";
    case cudaErrorUnsupportedPtxVersion:
      return "the provided PTX was compiled with an unsupported toolchain";
    case cudaErrorInvalidResourceHandle:
      return "invalid resource handle";
    case cudaErrorIllegalAddress:
      return "an illegal memory access was encountered";
    case cudaErrorAssert:
      return "device-side assert triggered";
    case cudaErrorLaunchFailure:
      return "unspecified launch failure";
    case cudaErrorNotSupported:
      return "operation not supported";
    default:
      return name;
  }
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
#pragma GCC visibility push(default)
extern "C" {

const char* cudaGetErrorName(cudaError_t code) {
  const char* const name = samebits_runtime_error_name(code);
  return name != nullptr ? name : "unrecognized error code";
}

const char* cudaGetErrorString(cudaError_t code) {
  return description_of(code, cudaGetErrorName(code));
}

CUresult cuGetErrorName(CUresult code, const char** name) {
  if (name == nullptr) return CUDA_ERROR_INVALID_VALUE;
  *name = samebits_driver_error_name(code);
  return *name != nullptr ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGetErrorString(CUresult code, const char** text) {
  const CUresult result = cuGetErrorName(code, text);
  if (result == CUDA_SUCCESS) *text = description_of(code, *text);
  return result;
}

}  // extern "C"
#pragma GCC visibility pop
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

}  // namespace samebits::stand_in
