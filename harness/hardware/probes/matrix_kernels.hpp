// Kernels that run one matrix instruction. Each block does one trial, with its own bytes of input
// and output. Elements are placed by the PTX ISA's formulas, and not by the emulator's fragments.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "harness/compute/devices/device.hpp"
#include "reference/matrix_unit.hpp"

namespace samebits {

struct MatrixProbe {
  static constexpr std::size_t input_bytes = 8192;
  static constexpr std::size_t output_bytes = 4096;

  std::string name;  ///< the opcode, and any choice that its operands make

  /// Statements that read %in, or its copy in the shared array `tile`, and write to %out.
  std::string code;

  unsigned threads = 32;
  std::size_t result_bytes;  ///< how much of a trial's output it writes

  /// If it is set, the input is A, B and C, and the output is D. The other probes test a layout.
  std::optional<reference::matrix::Instruction> product;
};

MatrixProbe product_probe(const reference::matrix::Instruction& product);

/// The loads, stores and transposes of a compute capability, and wgmma's layouts in shared memory.
std::vector<MatrixProbe> layout_probes(unsigned capability);

/// The kernel `matrix_probe`, which runs the probes in turn. It needs a module's header before it.
std::string matrix_probe_kernel(std::span<const MatrixProbe> probes);

/// One probe, loaded on a device.
class LoadedMatrixProbe {
 public:
  /// Row by row. B is transposed, so that its rows run along k. The four products of Volta's mma
  /// are stacked, and so are several trials.
  using Matrix = std::vector<reference::matrix::Bits>;

  LoadedMatrixProbe(Device& device, MatrixProbe probe, const std::string& header);

  /// The result_bytes of each trial, one after another. A GPU ignores `architecture`.
  [[nodiscard]] Bytes run(unsigned architecture, const Bytes& input) const;

  /// D, for the probe of a product.
  [[nodiscard]] Matrix multiply(unsigned architecture, const Matrix& a, const Matrix& b,
                                const Matrix& c) const;

 private:
  Device& device_;
  MatrixProbe probe_;
  DeviceModule module_;
};

}  // namespace samebits
