// A program's device code. Nothing of it is read until it is needed, and then only that kernel.
#pragma once

#include <list>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "harness/emulator/emulator.hpp"
#include "harness/frontends/cuda/allocations.hpp"
#include "harness/frontends/cuda/attributes.hpp"
#include "harness/programs/fat_binary.hpp"
#include "harness/programs/ptx_index.hpp"

namespace samebits::stand_in {

class Library;

/// A kernel or a variable, cut out of its library and parsed.
struct Piece {
  std::shared_ptr<const emulator::Ptx> ptx;
  std::unique_ptr<emulator::Module> module;
};

/// What CUfunction, CUkernel and cudaKernel_t point to.
struct Kernel {
  Library* library;
  const char* name;
  std::optional<int> max_dynamic_shared_bytes;
  int shared_carveout = -1;
  Piece piece;  ///< empty until it is loaded
  emulator::KernelInfo info;
  std::vector<std::size_t> array_alignments;
};

/// What CUmodule and CUlibrary point to, and what nvcc's code registers for each source file.
class Library {
 public:
  /// Of a fat binary that stays where it is until the library ends.
  explicit Library(const void* registered) : registered_(registered) {}

  /// Of an image that the program may free at once.
  Library(std::string image, std::string ptxas_options)
      : image_(std::move(image)), ptxas_options_(std::move(ptxas_options)) {}

  [[nodiscard]] bool is_registered() const { return registered_ != nullptr; }

  /// For each of its modules that has PTX, what a GPU of this compute capability would compile.
  /// There are several only if the program was compiled with -rdc.
  [[nodiscard]] std::vector<PackedPtx> chosen_ptx(unsigned capability) const;

  /// Unpacks that PTX, the first time. Throws Refusal if there is none. It notes if a real card
  /// would run machine code for another target.
  void open(const Card& card, Recorder& recorder);

  /// Makes a record for the kernel, without looking for it.
  Kernel& kernel(std::string_view name);

  // These need an open library.
  [[nodiscard]] const PtxIndex* module_with(std::string_view name, PtxIndex::Kind kind) const;
  [[nodiscard]] std::vector<std::string_view> kernel_names() const;
  void load(Kernel& kernel, Allocations& allocations);
  emulator::Module::Symbol variable(const std::string& name, Allocations& allocations);

  /// Frees the variables, so that they start afresh. The program keeps the addresses of the managed
  /// ones, so those stay unless the library ends.
  void unload(Allocations& allocations, bool is_ending);

  /// The addresses by which the Registry knows its kernels and variables.
  std::vector<const void*> keys;

  /// Where the program wants the address of each managed variable.
  std::map<std::string, void**> managed_pointers;

 private:
  /// A variable's name, and its module unless all of them share it.
  using VariableKey = std::pair<std::string, const PtxIndex*>;

  static VariableKey key_of(const std::string& name, const PtxIndex& module);
  Piece cut(const PtxIndex& module, std::string_view name, Allocations& allocations);
  [[nodiscard]] std::vector<std::string_view> images() const;
  [[nodiscard]] Refusal without_ptx() const;

  const void* registered_ = nullptr;
  std::string image_;
  std::string ptxas_options_;
  std::list<PtxIndex> modules_;
  std::map<std::string, Kernel, std::less<>> kernels_;
  std::map<VariableKey, const Allocation*> variables_;
};

/// The libraries of the process. They register before main(), when there is no device yet.
class Registry {
 public:
  struct Variable {
    Library* library;
    std::string name;
  };

  Library& add(std::unique_ptr<Library> library);
  void remove(Library& library);

  /// A template's instance may be in several libraries, and the first one counts.
  void add_kernel(const void* key, Kernel& kernel);
  void add_variable(const void* key, Library& library, const char* name);

  /// The kernel's address, which from now on is a key too.
  template <class Handle>
  Handle handle_of(Kernel& kernel) {
    add_kernel(&kernel, kernel);
    return reinterpret_cast<Handle>(&kernel);
  }

  // These two throw Misuse for an unknown key.
  Library& library(const void* handle);
  Kernel& kernel(const void* key);
  [[nodiscard]] const Variable* variable(const void* key) const;

  [[nodiscard]] std::vector<Library*> libraries() const;

 private:
  std::map<const void*, std::unique_ptr<Library>> libraries_;
  std::unordered_map<const void*, Kernel*> kernels_;
  std::unordered_map<const void*, Variable> variables_;
};

Registry& registry();

}  // namespace samebits::stand_in
