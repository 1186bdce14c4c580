// Follows the bytes of one process through global memory. It gives each step its inputs, by who
// wrote what the step read, and its outputs, and adds the step to the trace.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "harness/emulator/emulator.hpp"
#include "harness/programs/settings.hpp"
#include "harness/programs/shared_trace.hpp"
#include "harness/programs/writers.hpp"

namespace samebits {

/// The part of one buffer that a step wrote.
struct WrittenBuffer {
  std::uint64_t base = 0;  ///< from which its elements are counted
  std::vector<ByteRange> ranges;
  std::optional<std::size_t> parameter;  ///< the one that points to `base`
  std::optional<DType> dtype;
  SourcePlace place;
};

/// Not for several threads at once.
class MemoryFlow {
 public:
  MemoryFlow(const RunSettings& settings, const emulator::GlobalMemory& memory)
      : settings_(settings), memory_(memory), trace_(settings.folder, settings.trace) {}

  /// `shared_name` is empty unless the host sees the memory.
  void allocate(ByteRange range, std::string_view shared_name);
  void release(std::uint64_t address);

  /// Splits what a launch wrote at the ends of allocations, and at the pointers in its arguments.
  [[nodiscard]] std::vector<WrittenBuffer> buffers(std::span<const ByteRange> writes,
                                                   std::span<const Bytes> arguments) const;

  /// A digest of a launch's arguments, apart from their pointers.
  [[nodiscard]] std::string digest_of_scalars(std::span<const Bytes> arguments) const;

  /// Sets the step's inputs. `accesses` has the old bytes, if the step overwrote what it read.
  /// Returns the type of the elements, if the first writer knew it.
  std::optional<DType> read(TraceStep& step, std::span<const ByteRange> ranges,
                            const AccessMap* accesses = nullptr);

  /// Adds the step to the trace, with the buffers as its first outputs.
  void add(TraceStep& step, std::span<const WrittenBuffer> buffers = {});

  /// Adds a result, which is the bytes in these ranges.
  void add_result(TraceStep step, const WrittenBuffer& buffer);

  /// Adds a result for each pinned or managed allocation that the device has written to.
  void add_host_visible_results();

 private:
  struct Allocation {
    std::uint64_t end;
    std::uint64_t serial;
    std::string_view shared_name;
  };
  using Allocations = std::map<std::uint64_t, Allocation>;

  /// Null for a module's variable.
  [[nodiscard]] const Allocations::value_type* allocation_at(std::uint64_t address) const;

  /// Without the bytes that are no longer there, such as a cooperative launch's workspace.
  [[nodiscard]] std::vector<ByteRange> by_allocation(std::span<const ByteRange> ranges) const;

  [[nodiscard]] TraceStep::Output output_of(const WrittenBuffer& buffer) const;
  void gather(std::vector<TraceStep::Input>& inputs);

  const RunSettings& settings_;
  const emulator::GlobalMemory& memory_;
  SharedTrace trace_;
  Allocations allocations_;
  std::uint64_t serials_ = 0;
  Writers writers_;

  /// The allocations whose new contents the host has yet to wait for. They go by their serials,
  /// because host addresses come in another order in every run.
  std::map<std::uint64_t, std::uint64_t> unseen_;
};

}  // namespace samebits
