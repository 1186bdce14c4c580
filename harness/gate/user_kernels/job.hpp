// One launch of a user's kernel, with every size and argument worked out.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "harness/emulator/exec/launch.hpp"
#include "harness/gate/cases/case.hpp"
#include "harness/gate/user_kernels/kernel.hpp"

namespace samebits {

/// Threads may share one. It refers to the case.
class Job {
 public:
  /// `changes` take the place of the case's cap or sizes. No element is made yet. Throws BadInput.
  explicit Job(const Case& test, const Variables& changes = {});

  /// The job for one row of the batch, by itself. Throws BadInput if rows do not lie first.
  [[nodiscard]] Job row_alone(std::uint64_t row) const;

  [[nodiscard]] std::uint64_t rows() const;
  [[nodiscard]] DType dtype() const { return buffers_[trial_.output].dtype; }
  [[nodiscard]] const Shape& shape() const { return buffers_[trial_.output].shape; }

  /// Compiles the kernel. Throws BadInput if the arguments do not fit its parameters.
  [[nodiscard]] const emulator::Entry& entry() const;

  /// Returns the output that the case looks at. Throws KernelFault.
  [[nodiscard]] Tensor run(Device& device, emulator::Schedule schedule) const;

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
  const UserKernelCase& trial_;
  const UserKernel& kernel_;
  Variables variables_;
  emulator::Launch launch_;
  std::vector<Buffer> buffers_;
};

}  // namespace samebits
