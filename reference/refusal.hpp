// How the reference refuses a call that has no right answer.
#pragma once

#include <stdexcept>

namespace samebits::reference {

/// The call has no right answer: its framework rejects it, or would hang, overflow or divide by
/// zero. The message names the cause.
class Refusal : public std::invalid_argument {
 public:
  using std::invalid_argument::invalid_argument;
};

inline void require(bool condition, const char* cause) {
  if (!condition) throw Refusal(cause);
}

}  // namespace samebits::reference
