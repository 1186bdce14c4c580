#include "harness/frontends/cuda/library.hpp"

#include "harness/core/text.hpp"
#include "harness/frontends/cuda/loaded_objects.hpp"

namespace samebits::stand_in {
namespace {

using Symbol = emulator::Module::Symbol;

std::string capability_text(unsigned capability) {
  return formatted("{}.{}", capability / 10, capability % 10);
}

}  // namespace

const std::vector<PackedPtx>& Library::choices() {
  if (!choices_) choices_ = ptx_in(is_registered() ? image_at(registered_) : image_);
  return *choices_;
}

Refusal Library::without_ptx() const {
  if (!is_registered()) {
    return {"a module without PTX",
            "the program loaded machine code, which the emulator cannot run. Load PTX, or a cubin "
            "that was made with -lineinfo. Triton needs TRITON_DISABLE_LINE_INFO unset",
            cudaErrorNoKernelImageForDevice};
  }
  return {object_name_at(registered_),
          "its kernels have no PTX, only machine code, which the emulator cannot run. Compile them "
          "with an option such as -gencode arch=compute_80,code=compute_80, and without -rdc. For "
          "PyTorch, install conda-forge's build, since PyPI's has no PTX",
          cudaErrorNoKernelImageForDevice};
}

const PtxIndex& Library::open(unsigned capability) {
  if (index_) return *index_;
  if (choices().empty()) throw without_ptx();
  const PackedPtx& chosen = choose_ptx(choices(), capability);
  if (chosen.architecture > capability) {
    throw Refusal{
        is_registered() ? object_name_at(registered_) : "a module",
        formatted("its PTX needs compute capability {}, and the device has told the "
                  "program {}. Name a newer GPU, or compile all the code for the same one",
                  capability_text(chosen.architecture), capability_text(capability)),
        cudaErrorNoKernelImageForDevice};
  }
  return index_.emplace(chosen.unpack(ptxas_options_));
}

Kernel& Library::kernel(std::string_view name) {
  const auto [place, is_new] = kernels_.try_emplace(std::string(name), Kernel{.library = this});
  place->second.name = place->first.c_str();
  return place->second;
}

Piece Library::cut(std::string_view name, Allocations& allocations) {
  const auto find_home = [this, &allocations](const std::string& variable, std::size_t size) {
    const auto known = variables_.find(variable);
    if (known != variables_.end()) return emulator::Module::Home{known->second.address, false};
    const bool is_managed = index().declares(variable, PtxIndex::Kind::managed_variable);
    const std::uint64_t address = allocations.allocate(
        size, is_managed ? Allocation::Kind::managed_variable : Allocation::Kind::variable);
    variables_.emplace(variable, Symbol{address, size});
    return emulator::Module::Home{address, true};
  };
  const auto ptx = emulator::Ptx::parse(index().cut(name));
  return {ptx, std::make_unique<emulator::Module>(ptx, allocations.memory(), find_home)};
}

void Library::load(Kernel& kernel, Allocations& allocations) {
  if (kernel.piece.module) return;
  Piece piece = cut(kernel.name, allocations);
  try {
    kernel.info = piece.module->kernel(kernel.name);
  } catch (const emulator::NotModelled&) {
    // A program may ask about a kernel that it never launches. A launch is refused by itself.
    kernel.info = piece.ptx->kernel(kernel.name);
  }
  kernel.piece = std::move(piece);
}

Symbol Library::variable(const std::string& name, Allocations& allocations) {
  if (const auto known = variables_.find(name); known != variables_.end()) return known->second;
  if (!index().declares(name, PtxIndex::Kind::variable) &&
      !index().declares(name, PtxIndex::Kind::managed_variable))
    throw Failure{cudaErrorSymbolNotFound};
  return cut(name, allocations).module->variable(name);
}

void Library::unload(Allocations& allocations, bool is_ending) {
  for (auto& [name, kernel] : kernels_) kernel.piece = {};
  std::erase_if(variables_, [&](const auto& item) {
    const bool is_managed = index().declares(item.first, PtxIndex::Kind::managed_variable);
    if (is_managed && !is_ending) return false;
    allocations.release(item.second.address, is_managed ? Allocation::Kind::managed_variable
                                                        : Allocation::Kind::variable);
    return true;
  });
}

Library& Registry::add(std::unique_ptr<Library> library) {
  Library& added = *library;
  libraries_.emplace(&added, std::move(library));
  return added;
}

void Registry::remove(Library& library) {
  for (const void* const key : library.keys) {
    kernels_.erase(key);
    variables_.erase(key);
  }
  libraries_.erase(&library);
}

void Registry::add_kernel(const void* key, Kernel& kernel) {
  if (kernels_.try_emplace(key, &kernel).second) kernel.library->keys.push_back(key);
}

void Registry::add_variable(const void* key, Library& library, const char* name) {
  if (variables_.try_emplace(key, Variable{&library, name}).second) library.keys.push_back(key);
}

Library& Registry::library(const void* handle) {
  const auto found = libraries_.find(handle);
  if (found == libraries_.end())
    throw Misuse(cudaErrorInvalidResourceHandle, "the module was never loaded, or is unloaded");
  return *found->second;
}

Kernel& Registry::kernel(const void* key) {
  const auto found = kernels_.find(key);
  if (found == kernels_.end())
    throw Misuse(cudaErrorInvalidDeviceFunction, "that is no kernel, or its module is unloaded");
  return *found->second;
}

const Registry::Variable* Registry::variable(const void* key) const {
  const auto found = variables_.find(key);
  return found == variables_.end() ? nullptr : &found->second;
}

std::vector<Library*> Registry::libraries() const {
  std::vector<Library*> all;
  all.reserve(libraries_.size());
  for (const auto& [handle, library] : libraries_) all.push_back(library.get());
  return all;
}

Registry& registry() {
  static auto* const the_registry = new Registry;
  return *the_registry;
}

}  // namespace samebits::stand_in
