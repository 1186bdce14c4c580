// The ways to compute a planned call: the scalar reference, the vector kernels, and the CUDA
// kernels on the emulator or on a GPU.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "harness/compute/ops/op.hpp"

namespace samebits {

inline constexpr std::array<std::string_view, 4> backend_names{"reference", "simd", "emulator",
                                                               "cuda"};

namespace simd {
struct InstructionSet;
}  // namespace simd

/// What computes a call. Threads may share one.
class Backend {
 public:
  virtual ~Backend() = default;

  [[nodiscard]] virtual std::string_view name() const = 0;

  /// Every other backend is a second opinion, which the gate holds to the reference.
  [[nodiscard]] virtual bool is_reference() const { return false; }

  /// Null if no CUDA kernels run.
  [[nodiscard]] virtual Device* device() const { return nullptr; }

  /// False if it has no kernel for the call. It then computes nothing: were it to answer with the
  /// reference's bits, the gate would compare the reference with itself.
  [[nodiscard]] virtual bool covers(const Call& /*call*/, const Setting& /*setting*/) const {
    return true;
  }

  [[nodiscard]] virtual std::uint64_t increment(const Plan& plan) const = 0;
  virtual void compute(const Plan& plan, State start, Window window,
                       std::span<std::byte> out) const = 0;

  [[nodiscard]] bool is_hardware() const {
    return device() != nullptr && device()->info().hardware;
  }

  /// Says in a few words what runs, and whether that is a GPU.
  [[nodiscard]] virtual std::string description() const;
};

const Backend& reference_backend();

/// Runs the vector kernels of one instruction set. Throws CannotRun if the processor lacks it.
std::unique_ptr<Backend> simd_backend(const simd::InstructionSet& set);

/// With the widest instruction set that the processor has, or the one that SAMEBITS_SIMD names.
/// Throws BadInput if there is no such set.
const Backend& simd_backend();

/// `simd` if it has a kernel for the plan, else the reference.
const Backend& fastest_backend(const Plan& plan);

/// Runs the CUDA kernels on any device.
std::unique_ptr<Backend> kernel_backend(std::string name, std::unique_ptr<Device> device);

/// Throws BadInput for an unknown name.
std::string parse_backend_name(std::string_view name);

/// Throws BadInput for an unknown name, and CannotRun if `cuda` finds no GPU.
std::unique_ptr<Backend> open_backend(std::string_view name);

/// `cuda` if there is a GPU, else `emulator`. A broken driver is an error, not a reason to emulate.
std::unique_ptr<Backend> open_best_kernel_backend();

}  // namespace samebits
