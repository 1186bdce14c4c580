#include "harness/frontends/cuda/library.hpp"

#include <algorithm>

#include "harness/core/text.hpp"
#include "harness/frontends/cuda/loaded_objects.hpp"

namespace samebits::stand_in {
namespace {

using Symbol = emulator::Module::Symbol;

std::string capability_text(unsigned capability) {
  return formatted("{}.{}", capability / 10, capability % 10);
}

}  // namespace

std::vector<std::string_view> Library::images() const {
  return is_registered() ? registered_images(registered_) : std::vector<std::string_view>{image_};
}

std::vector<PackedPtx> Library::chosen_ptx(unsigned capability) const {
  std::vector<PackedPtx> chosen;
  for (const std::string_view image : images()) {
    const std::vector<PackedPtx> choices = ptx_in(image);
    if (!choices.empty()) chosen.push_back(choose_ptx(choices, capability));
  }
  return chosen;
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
          "with an option such as -gencode arch=compute_80,code=compute_80. For "
          "PyTorch, install conda-forge's build, since PyPI's has no PTX",
          cudaErrorNoKernelImageForDevice};
}

void Library::open(const Card& card, Recorder& recorder) {
  if (!modules_.empty()) return;
  const std::string name = is_registered() ? object_name_at(registered_) : "a module";
  std::list<PtxIndex> modules;
  for (const std::string_view image : images()) {
    const std::vector<PackedPtx> choices = ptx_in(image);
    if (choices.empty()) continue;
    const PackedPtx& ptx = choose_ptx(choices, card.capability);
    if (ptx.architecture > card.capability) {
      throw Refusal{
          name,
          formatted("its PTX needs compute capability {}, and the device has told the "
                    "program {}. Name a newer GPU, or compile all the code for the same one",
                    capability_text(ptx.architecture), capability_text(card.capability)),
          cudaErrorNoKernelImageForDevice};
    }
    const std::optional<std::string> cubin = chosen_cubin(image, capability_of(*card.model));
    if (cubin && *cubin != ptx.target()) {
      recorder.note(formatted(
          "On a real {}, {} would run its machine code for {}. The emulator ran its PTX for {}, "
          "whose code may differ.",
          card.model->name, name, *cubin, ptx.target()));
    }
    modules.emplace_back(ptx.unpack(ptxas_options_));
  }
  if (modules.empty()) throw without_ptx();
  modules_ = std::move(modules);
}

const PtxIndex* Library::module_with(std::string_view name, PtxIndex::Kind kind) const {
  for (const PtxIndex& module : modules_) {
    if (module.declares(name, kind)) return &module;
  }
  return nullptr;
}

std::vector<std::string_view> Library::kernel_names() const {
  std::vector<std::string_view> all;
  for (const PtxIndex& module : modules_) {
    for (const std::string_view name : module.kernels()) all.push_back(name);
  }
  return all;
}

Kernel& Library::kernel(std::string_view name) {
  const auto [place, is_new] = kernels_.try_emplace(std::string(name), Kernel{.library = this});
  place->second.name = place->first.c_str();
  return place->second;
}

Library::VariableKey Library::key_of(const std::string& name, const PtxIndex& module) {
  return {name, module.is_visible(name) ? nullptr : &module};
}

Piece Library::cut(const PtxIndex& module, std::string_view name, Allocations& allocations) {
  const auto find_home = [this, &module, &allocations](const std::string& variable,
                                                       std::size_t size) {
    const auto known = variables_.find(key_of(variable, module));
    if (known != variables_.end()) return emulator::Module::Home{known->second->address, false};
    const bool is_managed = module.declares(variable, PtxIndex::Kind::managed_variable);
    const std::uint64_t address = allocations.allocate(
        std::max<std::size_t>(size, 1),
        is_managed ? Allocation::Kind::managed_variable : Allocation::Kind::variable);
    variables_.emplace(key_of(variable, module), allocations.find(address));
    return emulator::Module::Home{address, true};
  };
  const auto ptx = emulator::Ptx::parse(module.cut(name));
  return {ptx, std::make_unique<emulator::Module>(ptx, allocations.memory(), find_home)};
}

void Library::load(Kernel& kernel, Allocations& allocations) {
  const PtxIndex* const module = module_with(kernel.name, PtxIndex::Kind::kernel);
  if (module == nullptr) {
    throw Refusal{emulator::readable_name(kernel.name),
                  "the PTX that was chosen for this GPU lacks the kernel. Compile PTX for the "
                  "architecture that has it",
                  cudaErrorInvalidDeviceFunction};
  }
  kernel.array_alignments = module->array_alignments(kernel.name);
  Piece piece = cut(*module, kernel.name, allocations);
  try {
    kernel.info = piece.module->kernel(kernel.name);
  } catch (const emulator::NotModelled&) {
    // A program may ask about a kernel that it never launches. A launch is refused by itself.
    kernel.info = piece.ptx->kernel(kernel.name);
  }
  kernel.piece = std::move(piece);
}

Symbol Library::variable(const std::string& name, Allocations& allocations) {
  const PtxIndex* module = module_with(name, PtxIndex::Kind::variable);
  if (module == nullptr) module = module_with(name, PtxIndex::Kind::managed_variable);
  if (module == nullptr) throw Failure{cudaErrorSymbolNotFound};
  const auto known = variables_.find(key_of(name, *module));
  if (known != variables_.end()) return {known->second->address, known->second->size};
  return cut(*module, name, allocations).module->variable(name);
}

void Library::unload(Allocations& allocations, bool is_ending) {
  for (auto& [name, kernel] : kernels_) kernel.piece = {};
  std::erase_if(variables_, [&](const auto& item) {
    const Allocation& variable = *item.second;
    if (variable.is_managed() && !is_ending) return false;
    allocations.release(variable.address, variable.kind);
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
  static Registry the_registry;
  return the_registry;
}

}  // namespace samebits::stand_in
