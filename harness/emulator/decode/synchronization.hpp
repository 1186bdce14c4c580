// Decodes the statements by which threads wait for memory or for each other without a barrier.
#pragma once

#include "harness/emulator/decode/emitter.hpp"

namespace samebits::emulator {

/// cp.async, with its commits, its waits and its arrivals on an mbarrier.
void decode_copy(Emitter& out);

void decode_mbarrier(Emitter& out);

/// fence and membar.
void decode_fence(Emitter& out);

/// Follows a load or an atomic with which a thread may be waiting for another. Does nothing for a
/// load that the compiler would be free to take out of a loop.
void decode_poll(Emitter& out);

}  // namespace samebits::emulator
