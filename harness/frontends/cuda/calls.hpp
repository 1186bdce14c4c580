// What surrounds every function of CUDA's interface: it takes its turn, finds the device, and turns
// what is thrown into an error code and a record.
#pragma once

#include <array>
#include <mutex>

#include "harness/frontends/cuda/device.hpp"

namespace samebits::stand_in {

/// A reference to a call's work. Hundreds of std::function would take too long to compile.
class Work {
 public:
  template <class Function>
  Work(const Function& function)  // NOLINT(google-explicit-constructor)
      : function_(&function), run_([](const void* stored, Device& device) {
          (*static_cast<const Function*>(stored))(device);
        }) {}

  void operator()(Device& device) const { run_(function_, device); }

 private:
  const void* function_;
  void (*run_)(const void*, Device&);
};

enum class Needs {
  nothing,
  driver,   ///< cuInit has been called, which the runtime does by itself
  context,  ///< the thread has one, and no kernel has faulted
};

cudaError_t runtime_call(Work work, Needs needs = Needs::context,
                         const char* name = __builtin_FUNCTION());
CUresult driver_call(Work work, Needs needs = Needs::context,
                     const char* name = __builtin_FUNCTION());

/// While one exists, the thread is in a host function or a stream's callback, and may not call
/// CUDA.
class InHostFunction {
 public:
  InHostFunction();
  InHostFunction(const InHostFunction&) = delete;
  InHostFunction& operator=(const InHostFunction&) = delete;
  ~InHostFunction();
};

/// Locks the Registry and the device. In a child that was forked after CUDA had started, it locks
/// nothing, and neither may be used.
std::unique_lock<std::mutex> take_turn();

/// Null if no call has needed it yet. The caller has its turn.
Device* existing_device();

/// What cudaGetLastError returns to this thread.
cudaError_t& last_error();

/// It has no destructor, since a program's own destructors may call CUDA after the thread's have
/// run.
template <class Item>
struct ThreadStack {
  std::array<Item, 32> items;
  std::size_t size;

  void push(const Item& item) {
    if (size == items.size()) throw CannotRun("the stand-in nests this at most {} deep", size);
    items[size++] = item;
  }
  Item pop() { return size == 0 ? Item{} : items[--size]; }
  [[nodiscard]] Item top() const { return size == 0 ? Item{} : items[size - 1]; }
};

ThreadStack<CUcontext>& context_stack();

}  // namespace samebits::stand_in
