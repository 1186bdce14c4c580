// What running a case gives, whoever computed it.
#pragma once

#include <memory>

#include "harness/core/generator.hpp"
#include "harness/core/tensor.hpp"

namespace samebits {

struct Observations;

/// A window of an output, and the generator's state around the call that made it.
struct Outcome {
  DType dtype = DType::f32;
  Shape shape;  ///< of the whole output
  Window window;
  State before;
  State after;
  Bytes bytes;                     ///< the elements in the window
  bool is_offset_assumed = false;  ///< a port did not report `after`, so it is the reference's
  std::shared_ptr<Observations> observations;  ///< only for a user's kernel
};

}  // namespace samebits
