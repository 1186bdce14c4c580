// The emulated GPU of a process: all that the runtime's and the driver's functions share. Each call
// does its work before it returns, whichever stream it names.
#pragma once

#include <array>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "harness/frontends/cuda/allocations.hpp"
#include "harness/frontends/cuda/attributes.hpp"
#include "harness/frontends/cuda/handles.hpp"
#include "harness/frontends/cuda/library.hpp"
#include "harness/programs/recorder.hpp"

namespace samebits::stand_in {

/// Its virtual functions are where the test driver adds cards and faults.
class Device {
 public:
  explicit Device(const RunSettings& settings) : recorder(settings, memory) {}
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  virtual ~Device() = default;

  /// Comes before each call of the interface, and may throw Failure.
  virtual void enter(std::string_view /*call*/) {}

  [[nodiscard]] virtual int card_count() const { return 1; }
  virtual Card card(int ordinal);

  /// Chooses the card on which all contexts are. A program may try one to see whether it exists.
  virtual void select(int ordinal);
  [[nodiscard]] int selected() const { return selected_; }

  /// For a call that sends work to a card. Throws Misuse if there is none.
  void require_card(int ordinal) const;

  [[nodiscard]] virtual std::uint64_t free_memory() const;
  virtual std::uint64_t allocate(std::uint64_t size);

  // Contexts. When the last one ends, so does all that the program made.
  static CUcontext primary_context();
  void retain_for_runtime() { is_held_by_runtime_ = true; }
  void retain_primary() { ++retains_; }
  void release_primary();
  void reset_primary();
  [[nodiscard]] bool is_primary_active() const { return is_held_by_runtime_ || retains_ > 0; }
  CUcontext create_context() { return contexts_.add(); }
  void destroy_context(CUcontext context);
  void require_context(CUcontext context);

  /// The host waits, so it now sees what kernels printed and wrote to its memory.
  void synchronize();
  void synchronize(CUstream stream);

  CUstream create_stream(unsigned flags, int priority);
  void record(CUevent event, CUstream stream);
  float elapsed_milliseconds(CUevent start, CUevent end);

  /// Of CUlimit, which the runtime numbers alike. The emulator has no use for any of them.
  std::size_t& limit(unsigned which);

  /// The bytes that hold a setting of a pool.
  std::span<std::byte> pool_setting(CUmemoryPool pool, int which);

  // Code. These are in device_code.cpp.
  Library& load_library(std::string image, std::string ptxas_options = {});
  void unload_library(Library& library);
  Library& open(Library& library);
  Kernel& find_kernel(Library& library, const char* name);
  Kernel& loaded_kernel(const void* key);
  emulator::Module::Symbol variable(Library& library, const std::string& name);

  /// Of CUfunction_attribute, which the runtime numbers alike.
  int kernel_attribute(const void* key, int which);
  void set_kernel_attribute(const void* key, int which, int value);
  int occupancy(const void* key, int threads, std::uint64_t dynamic_shared_bytes);

  struct Parameter {
    std::size_t offset;
    std::size_t size;
  };

  /// Where each parameter is when all are packed into one buffer.
  std::vector<Parameter> parameters(const void* key);

  /// A fault in the kernel fails every later call, as on a GPU, and not this one.
  void launch(const void* key, LaunchConfig config, CUstream stream, void* const* arguments);

  emulator::GlobalMemory memory;
  Recorder recorder;
  Allocations allocations{memory, recorder};
  Handles<CUstream, Stream> streams{"stream", address_of(CU_STREAM_PER_THREAD) + 1};
  Handles<CUevent, Event> events{"event"};
  Handles<CUmemoryPool, Pool> pools{"memory pool", default_pool + 1};

  bool is_started = false;  ///< by cuInit, or by any function of the runtime
  cudaError_t sticky_error = cudaSuccess;
  unsigned context_flags = 0;
  unsigned cache_preference = 0;

 protected:
  /// Returns what the kernel printed. Throws what Module::launch() throws.
  virtual std::string execute(Kernel& kernel, const LaunchConfig& config,
                              std::span<const Bytes> arguments);

 private:
  unsigned reported_capability();
  void reset_if_unused();
  void flush_printed();

  int selected_ = 0;
  std::optional<unsigned> reported_capability_;
  Handles<CUcontext, Context> contexts_{"context"};
  bool is_held_by_runtime_ = false;
  unsigned retains_ = 0;
  std::array<std::size_t, 7> limits_{1 << 10, 1 << 20, 8 << 20, 2, 2048, 64, 0};
  std::string printed_;
};

/// Null if there is none. link/emulated_gpu.cpp defines this, and so does the test driver.
std::unique_ptr<Device> make_device();

}  // namespace samebits::stand_in
