// The three ways in which a call of CUDA's interface can fail. Each becomes an error code.
#pragma once

// The stand-in exports what these headers declare, and nothing else.
#pragma GCC visibility push(default)
#include <cuda.h>
#include <cuda_runtime_api.h>
#pragma GCC visibility pop

#include <string>

#include "harness/core/error.hpp"

namespace samebits::stand_in {

/// An answer that a correct program may get, such as "not found". It is not recorded.
struct Failure {
  cudaError_t code;
};

/// A mistake of the program, which is recorded as a fault even if the program ignores the code.
class Misuse : public Error {
 public:
  template <class... Arguments>
  Misuse(cudaError_t code, fmt::format_string<const Arguments&...> pattern,
         const Arguments&... arguments)
      : Error(pattern, arguments...), code(code) {}

  cudaError_t code;
};

/// What a GPU could do and the stand-in cannot. A CannotRun is recorded likewise, under the name of
/// the call.
struct Refusal {
  std::string name;
  std::string reason;  ///< with the way out
  cudaError_t code = cudaErrorNotSupported;
};

/// What an argument points to.
template <class Value>
Value& at(Value* pointer) {
  if (pointer == nullptr) throw Misuse(cudaErrorInvalidValue, "an argument is a null pointer");
  return *pointer;
}

}  // namespace samebits::stand_in
