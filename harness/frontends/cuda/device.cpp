#include "harness/frontends/cuda/device.hpp"

#include <algorithm>
#include <cstdio>
#include <cstring>

namespace samebits::stand_in {
namespace {

/// The architecture of the PTX that each registered library has for this GPU.
std::vector<unsigned> architectures_for(unsigned capability) {
  std::vector<unsigned> all;
  for (Library* const library : registry().libraries()) {
    try {
      if (!library->is_registered()) continue;
      for (const PackedPtx& ptx : library->chosen_ptx(capability)) all.push_back(ptx.architecture);
    } catch (const CannotRun&) {
      continue;  // a damaged library is refused if it is ever needed
    }
  }
  std::ranges::sort(all);
  return all;
}

}  // namespace

/// A program chooses its kernels by this, and a kernel that is meant for another architecture than
/// the PTX's may have been compiled to nothing. So it is that of the newest PTX which the GPU could
/// run. If most libraries have only newer PTX, it is theirs.
unsigned Device::reported_capability() {
  if (reported_capability_) return *reported_capability_;
  const Gpu& gpu = *recorder.settings().gpu;
  const unsigned own = capability_of(gpu);
  const std::vector<unsigned> all = architectures_for(own);
  const unsigned reported =
      all.empty() ? own
                  : *std::prev(std::ranges::upper_bound(all, std::max(own, all[all.size() / 2])));
  if (reported != own) {
    recorder.note(formatted(
        "As {}, the device reported compute capability {}.{}: the program has no PTX for {}.",
        gpu.name, reported / 10, reported % 10, gpu.capability));
  }
  return reported_capability_.emplace(reported);
}

Card Device::card(int ordinal) {
  if (ordinal != 0) throw Failure{cudaErrorInvalidDevice};
  const Gpu& gpu = *recorder.settings().gpu;
  // Every GPU has the same name, so that a program which prints it does not differ for that.
  Card card{&gpu, reported_capability(), "samebits emulator"};
  std::memcpy(&card.uuid, "samebits-gpu-000", sizeof card.uuid);
  return card;
}

void Device::select(int ordinal) {
  if (ordinal < 0 || ordinal >= card_count()) {
    recorder.note(formatted("The program asked for device {}, and there is only one.", ordinal));
    throw Failure{cudaErrorInvalidDevice};
  }
  selected_ = ordinal;
}

void Device::require_card(int ordinal) const {
  if (ordinal < 0 || ordinal >= card_count())
    throw Misuse(cudaErrorInvalidDevice, "there is no device {}", ordinal);
}

std::uint64_t Device::free_memory() const { return total_memory - allocations.used(); }

std::uint64_t Device::allocate(std::uint64_t size) {
  return size == 0 ? 0 : allocations.allocate(size, Allocation::Kind::device);
}

CUcontext Device::primary_context() { return pointer_to<CUcontext>(16); }

void Device::release_primary() {
  if (retains_ == 0) throw Misuse(cudaErrorDeviceUninitialized, "the context is not retained");
  --retains_;
  reset_if_unused();
}

void Device::reset_primary() {
  is_held_by_runtime_ = false;
  const unsigned retains = std::exchange(retains_, 0);
  reset_if_unused();
  retains_ = retains;
}

void Device::destroy_context(CUcontext context) {
  contexts_.remove(context);
  reset_if_unused();
}

void Device::require_context(CUcontext context) {
  if (context == nullptr)
    throw Misuse(cudaErrorDeviceUninitialized, "the thread has no current context");
  if (context != primary_context()) contexts_[context];
}

void Device::reset_if_unused() {
  synchronize();
  if (is_primary_active() || !contexts_.empty()) return;
  for (Library* const library : registry().libraries()) library->unload(allocations, false);
  allocations.clear();
  streams.clear();
  events.clear();
  pools.clear();
  sticky_error = cudaSuccess;
}

void Device::flush_printed() {
  if (printed_.empty()) return;
  std::fwrite(printed_.data(), 1, printed_.size(), stdout);
  std::fflush(stdout);
  printed_.clear();
}

void Device::synchronize() {
  flush_printed();
  recorder.synchronized();
}

void Device::synchronize(CUstream stream) {
  streams[stream];
  synchronize();
}

CUstream Device::create_stream(unsigned flags, int priority) {
  if (flags > CU_STREAM_NON_BLOCKING) throw Misuse(cudaErrorInvalidValue, "there is no such flag");
  return streams.add({flags, std::clamp(priority, greatest_stream_priority, 0)});
}

void Device::record(CUevent event, CUstream stream) {
  streams[stream];
  events[event].is_recorded = true;
}

float Device::elapsed_milliseconds(CUevent start, CUevent end) {
  for (const Event& event : {events[start], events[end]}) {
    if (!event.is_recorded || (event.flags & CU_EVENT_DISABLE_TIMING) != 0)
      throw Misuse(cudaErrorInvalidResourceHandle, "an event is not recorded, or keeps no time");
  }
  recorder.note("The time between two events is always 1 ms, so that timings make no run differ.");
  synchronize();
  return 1;
}

std::size_t& Device::limit(unsigned which) {
  if (which >= limits_.size()) throw Failure{cudaErrorUnsupportedLimit};
  return limits_[which];
}

std::span<std::byte> Device::pool_setting(CUmemoryPool pool, int which) {
  Pool& settings = pools[pool];
  if (which == CU_MEMPOOL_ATTR_RELEASE_THRESHOLD)
    return std::as_writable_bytes(std::span(&settings.release_threshold, 1));
  if (which < 1 || which > std::ssize(settings.reuse))
    throw CannotRun("a memory pool keeps no statistics here. Ask cudaMemGetInfo instead");
  return std::as_writable_bytes(std::span(settings.reuse).subspan(which - 1, 1));
}

}  // namespace samebits::stand_in
