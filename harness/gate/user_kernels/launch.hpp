// One launch of a user's kernel, with every size and argument worked out.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "harness/core/launch.hpp"
#include "harness/gate/cases/case.hpp"
#include "harness/gate/user_kernels/kernel.hpp"
#include "harness/gate/user_kernels/observations.hpp"

namespace samebits {

/// The variables that a named GPU gives a kernel's expressions, apart from `cap`.
Variables variables_of(const Gpu& gpu);

/// Threads may share one. The case must outlive it.
class UserKernelLaunch {
 public:
  /// `changes` take the place of the case's cap or sizes. Buffers are not filled until run().
  /// Throws BadInput.
  explicit UserKernelLaunch(const Case& test, const Variables& changes = {});

  /// The same launch, compiled for the architecture and on its matrix units.
  [[nodiscard]] UserKernelLaunch on(unsigned architecture) const;

  /// The launch for one row of the batch. Throws BadInput if the batch is not the first axis.
  [[nodiscard]] UserKernelLaunch row_alone(std::uint64_t row) const;

  [[nodiscard]] std::uint64_t rows() const;
  [[nodiscard]] DType dtype() const { return buffers_[user_case_.output].dtype; }
  [[nodiscard]] const Shape& shape() const { return buffers_[user_case_.output].shape; }

  /// Compiles the kernel. Throws BadInput if the arguments do not fit its parameters.
  [[nodiscard]] const CompiledKernel& entry() const;

  [[nodiscard]] unsigned architecture() const { return config_.architecture; }

  /// Returns the output that the case looks at. Throws KernelFault or NotModelled.
  [[nodiscard]] Tensor run(Device& device, Schedule schedule, Observations& observations) const;

 private:
  struct Buffer {
    DType dtype;
    Shape shape;
    InputPointer contents;  ///< null for poison

    [[nodiscard]] std::uint64_t count() const { return element_count(shape, dtype); }
  };

  [[nodiscard]] Buffer buffer_for(const BufferDeclaration& declared) const;
  [[nodiscard]] std::vector<Bytes> arguments(const std::vector<Address>& addresses) const;

  const Case& test_;
  const UserKernelCase& user_case_;
  const UserKernel& kernel_;
  Variables variables_;
  LaunchConfig config_;
  std::vector<Buffer> buffers_;
};

}  // namespace samebits
