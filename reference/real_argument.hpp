// How a sampler's real parameters, such as `mean`, reach its kernel.
#pragma once

#include <cmath>
#include <string>

#include "reference/floats.hpp"
#include "reference/refusal.hpp"
#include "reference/rules.hpp"

namespace samebits::reference {

/// A sampler's real parameter as its kernel receives it. One that is not finite by then is
/// refused: the output would be NaNs, whose bits no framework specifies.
template <Floating T>
Working<T> real_argument(const char* name, double value, const Rules& rules) {
  const auto received = rules.real_arguments_are_f32
                            ? static_cast<Working<T>>(static_cast<float>(value))
                            : static_cast<Working<T>>(value);
  if (!std::isfinite(received)) {
    throw Refusal(std::string(name) + " must be finite" + (std::isfinite(value) ? " in f32" : ""));
  }
  return received;
}

}  // namespace samebits::reference
