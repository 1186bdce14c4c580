#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "harness/ops/op.hpp"

namespace samebits {

/// What computes a call. Threads may share one.
class Backend {
 public:
  virtual ~Backend() = default;

  [[nodiscard]] virtual std::string_view name() const = 0;

  /// Every other backend is a second opinion, which the gate holds to the reference.
  [[nodiscard]] virtual bool is_reference() const { return false; }

  /// Null if no CUDA kernels run.
  [[nodiscard]] virtual Device* device() const { return nullptr; }

  [[nodiscard]] virtual std::uint64_t increment(const Plan& plan) const = 0;
  virtual void compute(const Plan& plan, State start, Window window,
                       std::span<std::byte> out) const = 0;

  [[nodiscard]] bool is_hardware() const {
    return device() != nullptr && device()->info().hardware;
  }

  /// Says in a few words what runs, and whether that is a GPU.
  [[nodiscard]] std::string description() const;
};

const Backend& reference_backend();

/// Runs the CUDA kernels on any device.
std::unique_ptr<Backend> kernel_backend(std::string name, std::unique_ptr<Device> device);

/// Throws BadInput for an unknown name.
std::string parse_backend_name(std::string_view name);

/// Throws BadInput for an unknown name, and CannotRun if `cuda` finds no GPU.
std::unique_ptr<Backend> open_backend(std::string_view name);

/// `cuda` if there is a GPU, else `emulator`. A broken driver is an error, not a reason to emulate.
std::unique_ptr<Backend> open_best_kernel_backend();

}  // namespace samebits
