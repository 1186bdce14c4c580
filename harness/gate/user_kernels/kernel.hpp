// A user's kernel, as a suite declares it. docs/reference/kernels.md has the format.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "harness/compute/ops/op.hpp"
#include "harness/gate/cases/expression.hpp"
#include "harness/gate/user_kernels/source.hpp"

namespace samebits {

using Expressions = std::vector<std::string>;

struct BufferDeclaration {
  enum class Role { input, output, scratch };

  Role role;
  std::string name;
  std::optional<DType> dtype;  ///< none if it is the input or the output of the op
  Expressions shape;

  // What the buffer holds at the launch. With none of these, an input gets the case's pattern, and
  // any other buffer is poisoned.
  std::string pattern;
  std::string value;
  InputPointer file;

  std::string below;  ///< integers are reduced modulo this, to serve as indices
};

/// A parameter of the kernel, or a member of a struct that is one.
struct Field {
  std::optional<std::size_t> buffer;  ///< if set, the field is that buffer's address
  DType dtype = DType::u64;
  std::string value;
};

struct UserKernel {
  enum class HeldTo { invariance, golden, op };

  std::string name;
  std::shared_ptr<const KernelSource> source;
  std::string entry;  ///< "{dtype}" stands for that of the case, and "{EXPRESSION}" for its value
  Expressions grid;
  Expressions block;
  std::string shared_bytes;
  bool is_cooperative = false;
  std::vector<BufferDeclaration> buffers;
  std::vector<std::vector<Field>> parameters;

  HeldTo held_to = HeldTo::invariance;
  std::string batch;  ///< the size that counts independent rows, if there is one
  bool depends_on_cap = false;
  bool depends_on_gpu = false;  ///< on its cap, and on its architecture too
  bool detects_races = true;
  std::uint64_t shuffles = 0;
  std::uint64_t step_limit = 0;
  int revision = 1;  ///< as an op's: `golden update` replaces answers only if it was raised

  /// Whether any of its expressions names the variable.
  [[nodiscard]] bool uses(std::string_view variable) const;
};

/// The sizes, the inputs and the output with which one case runs a kernel.
struct UserKernelCase {
  std::shared_ptr<const UserKernel> kernel;
  Variables sizes;
  std::string pattern;             ///< of the inputs; empty for each dtype's default
  std::size_t output = 0;          ///< the buffer that this case looks at
  std::int64_t first_cap = 0;      ///< the cap whose bits every other cap must give
  const Gpu* gpu = nullptr;        ///< null unless the suite names GPUs
  const Gpu* first_gpu = nullptr;  ///< the GPU whose bits every other GPU must give
};

}  // namespace samebits
