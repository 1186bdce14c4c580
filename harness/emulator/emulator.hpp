// The emulator's one public header. It runs PTX on the CPU, with exact bits and checked addresses.
// It checks small kernels; it does not simulate a GPU.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "harness/core/error.hpp"
#include "harness/core/launch.hpp"

namespace samebits::emulator {

/// A kernel has something that the emulator does not model exactly. Other kernels may still run.
class NotModelled : public CannotRun {
 public:
  using CannotRun::CannotRun;
};

inline constexpr std::size_t max_ptx_bytes = 64 << 20;

/// A kernel's or a function's name as its source has it, without the parameters.
std::string readable_name(const std::string& mangled);

/// Where a statement came from. Code from the toolkit's headers counts as the line that called it.
struct SourceLine {
  std::string file;
  unsigned line = 0;  ///< 0 without line information
};

/// Two threads, or a thread and a copy, whose order decides the outcome and is left to chance.
class RaceFault : public KernelFault {
 public:
  enum class Kind { read_write, write_write, missing_wait, divergent_barrier };

  /// A thread, and the statement that it was at.
  struct Place {
    std::array<std::uint32_t, 3> block;
    std::array<std::uint32_t, 3> thread;
    SourceLine source;
    unsigned ptx_line;
    std::string instruction;
  };

  struct Finding {
    Kind kind;
    std::string kernel;  ///< its readable name
    std::string memory;  ///< such as "offset 8 of a shared allocation of 64 bytes", or empty
    Place first;         ///< in the order in which the emulator ran them
    Place second;
  };

  RaceFault(const std::string& message, Finding finding)
      : KernelFault("{}", message), finding_(std::make_shared<Finding>(std::move(finding))) {}

  [[nodiscard]] const Finding& finding() const { return *finding_; }

 private:
  std::shared_ptr<const Finding> finding_;  ///< so that copying the fault cannot throw
};

/// "read-write", "write-write", "missing-wait" or "divergent-barrier".
std::string_view race_name(RaceFault::Kind kind);

/// A fault that one statement is to blame for, such as a stray access.
class StatementFault : public KernelFault {
 public:
  StatementFault(const SourceLine& source, const std::string& message)
      : KernelFault("{}", message), source_(std::make_shared<SourceLine>(source)) {}

  [[nodiscard]] const SourceLine& source() const { return *source_; }

 private:
  std::shared_ptr<const SourceLine> source_;  ///< so that copying the fault cannot throw
};

struct StatementInfo {
  std::string opcode;
  unsigned ptx_line;
  SourceLine source;
};

/// What a caller needs to know to launch a kernel.
struct KernelInfo {
  struct Parameter {
    std::size_t size;
    char kind;  ///< the first letter of its type: b, u, s or f
  };

  std::string entry;
  std::vector<Parameter> parameters;
  std::uint64_t max_threads = 1024;                            ///< in a block, by .maxntid
  std::optional<std::array<std::uint64_t, 3>> required_block;  ///< by .reqntid
  std::uint64_t shared_bytes = 0;                              ///< of its static variables
};

/// Throws KernelFault if no GPU would launch the kernel so, or with arguments of these sizes.
void check_launch(const KernelInfo& kernel, const LaunchConfig& config,
                  std::span<const Bytes> arguments);

/// A statement that makes a kernel's bits depend on the compiler or the device.
struct LintSite {
  /// At an `unsure_fusion`, ptxas may fuse or fold otherwise than the emulator does. At an
  /// `inferred_product`, no recording confirms the bits of a matrix unit of the module's `.target`.
  enum class Kind {
    fusable,
    float_atomic,
    device_id,
    approximate,
    unsure_fusion,
    inferred_product
  };

  Kind kind;
  std::string function;     ///< its readable name
  std::string instruction;  ///< the opcode, or the special register
  unsigned ptx_line;
  SourceLine source;
  std::string_view problem;   ///< what ptxas does here, or why that is not sure; may be empty
  unsigned product_line = 0;  ///< the PTX line of the product that the emulator fuses here, if any
};

/// Something in a kernel that the emulator cannot run. A statement stops only the launches that
/// reach it. Without an instruction, this is what keeps the whole kernel from running.
struct Unsupported {
  std::string instruction;  ///< the opcode
  std::string problem;
  unsigned ptx_line = 0;
  SourceLine source;
};

/// The PTX that nvcc made with these flags, with a last line such as "// ptxas: --fmad=false" if
/// they change what ptxas does to the bits. The emulator obeys that line.
std::string with_ptxas_options(std::string ptx, std::span<const std::string> nvcc_flags);

/// The text of a PTX module, parsed. Its kernels are decoded on first use. Threads may share one.
class Ptx {
 public:
  /// Callers that give the same text share one result. Throws CannotRun, naming the line, for text
  /// that is not PTX. A declaration that cannot be read refuses only the kernels that need it.
  static std::shared_ptr<const Ptx> parse(std::string_view text);

  struct Contents;
  explicit Ptx(std::unique_ptr<Contents> contents);
  ~Ptx();

  [[nodiscard]] const std::string& text() const;

  /// The compute capability that `.target` names, such as 86, or 0 if there is no `.target`.
  [[nodiscard]] unsigned target() const;

  /// The kernels' names in the PTX.
  [[nodiscard]] std::vector<std::string> entries() const;

  /// This reads only the kernel's signature, so it also describes one that the emulator cannot run.
  /// Throws CannotRun if there is no such kernel, or NotModelled if its signature is unreadable.
  [[nodiscard]] KernelInfo kernel(std::string_view entry) const;

  /// The names of all `.global` variables, or nothing if an unreadable declaration may hide one.
  [[nodiscard]] const std::optional<std::vector<std::string>>& global_names() const;

  /// Where each statement of LaunchReport::executed came from. If the kernel has no line
  /// information, these are lines of the PTX, without a file. Throws what Module::kernel() throws.
  [[nodiscard]] std::vector<SourceLine> statement_lines(std::string_view entry) const;

  /// The statements of LaunchReport::executed. Throws what Module::kernel() throws.
  [[nodiscard]] std::vector<StatementInfo> statements(std::string_view entry) const;

  /// The sites in a kernel and in the functions that it calls, as far as they could be read.
  /// `architecture` is as in LaunchConfig.
  [[nodiscard]] std::vector<LintSite> lint_sites(std::string_view entry,
                                                 unsigned architecture = 0) const;

  /// What the emulator lacks for a kernel, in the order of its statements. Empty if all can run.
  [[nodiscard]] std::vector<Unsupported> unsupported(std::string_view entry) const;

  /// The sites in every kernel and function, or nothing if the module has no code. Throws
  /// NotModelled if some of the code is unreadable.
  [[nodiscard]] std::optional<std::vector<LintSite>> lint_sites() const;

 private:
  friend class Module;
  std::unique_ptr<Contents> contents_;
};

/// The memory of an emulated device. Threads may share it.
class GlobalMemory {
 public:
  GlobalMemory();
  ~GlobalMemory();

  /// New memory is poisoned.
  std::uint64_t allocate(std::uint64_t size);

  /// Lets kernels reach the host's bytes at their own address, which it returns. The bytes must
  /// last until release(). Throws CannotRun if they overlap any that are already admitted.
  std::uint64_t admit(std::span<std::byte> host_bytes);

  /// Takes an address that allocate() or admit() gave.
  void release(std::uint64_t address);

  /// Null unless all the bytes lie inside one allocation.
  [[nodiscard]] std::byte* find(std::uint64_t address, std::size_t size) const;

  /// Throws KernelFault unless all the bytes lie inside one allocation.
  [[nodiscard]] std::span<std::byte> at(std::uint64_t address, std::size_t size) const;

  class View;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// PTX loaded into a device's memory. It owns its variables, which keep their values from one
/// launch to the next. Threads may share it, and the memory must outlive it.
class Module {
 public:
  struct Home {
    std::uint64_t address;
    bool is_new;  ///< whether the module is to give the variable its first value
  };
  using FindHome = std::function<Home(const std::string& variable, std::size_t size)>;

  /// With `find_home`, the caller owns the variables, and may share them among several modules.
  Module(std::shared_ptr<const Ptx> ptx, GlobalMemory& memory, FindHome find_home = {});
  ~Module();

  /// Decodes a kernel. Throws CannotRun if there is none of that name, or NotModelled if no launch
  /// of it could run.
  [[nodiscard]] const KernelInfo& kernel(std::string_view entry) const;

  struct Symbol {
    std::uint64_t address;
    std::size_t size;
  };

  /// A `.global` or `.const` variable. Throws NotModelled if the emulator has none of that name.
  Symbol variable(const std::string& name);

  /// `arguments` has the bytes of each parameter. Throws what kernel() throws, NotModelled if a
  /// thread reaches something unsupported, or KernelFault for a stray access, a deadlock or a
  /// kernel that does not end.
  void launch(std::string_view entry, const LaunchConfig& config, std::span<const Bytes> arguments);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// An instruction that can be tried by itself: it has one result, which depends neither on
/// addresses nor on the carry flag.
struct InstructionInfo {
  std::string opcode;
  unsigned oldest_gpu;  ///< the first compute capability that has it, or 0 if all do
  unsigned result_bits;
  std::vector<unsigned> source_bits;  ///< an atomic's first source is what its memory held
  std::uint64_t infinity;             ///< the bits of +inf if the result is a float, or else 0
  bool is_atomic;
  bool has_member_mask;  ///< as its last source
  bool is_partial;       ///< PTX leaves the result for some operands unspecified
};

/// In the order of their opcodes.
std::vector<InstructionInfo> self_contained_instructions();

inline constexpr std::size_t operand_samples = 1 << 13;

/// Fixed values to try as source 0 to 3 of an instruction. Sources 0 and 1 first meet in as many
/// pairs of edge values as fit. The rest mixes those with random bits and floats of a modest size.
std::span<const std::uint64_t, operand_samples> sample_operands(unsigned bits, std::size_t source);

}  // namespace samebits::emulator
