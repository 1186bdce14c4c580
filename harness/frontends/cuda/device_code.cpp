// The part of Device that loads code and launches it.
#include <algorithm>

#include "harness/core/text.hpp"
#include "harness/frontends/cuda/device.hpp"

namespace samebits::stand_in {
namespace {

std::string name_of(const Kernel& kernel) {
  return printable(emulator::readable_name(kernel.name));
}

int static_shared_bytes(const Kernel& kernel) { return static_cast<int>(kernel.info.shared_bytes); }

int max_dynamic_shared_bytes(const Kernel& kernel) {
  return kernel.max_dynamic_shared_bytes.value_or(
      std::max(shared_bytes_without_asking - static_shared_bytes(kernel), 0));
}

/// Throws Misuse unless this card would start the launch.
void require_launchable(const Card& card, const Kernel& kernel, const LaunchConfig& config,
                        std::span<const Bytes> arguments) {
  if (std::cmp_greater(config.shared_bytes, max_dynamic_shared_bytes(kernel))) {
    throw Misuse(
        cudaErrorInvalidValue,
        "{}: cannot launch with {} bytes of dynamic shared memory; its attribute allows {}",
        name_of(kernel), grouped(config.shared_bytes), grouped(max_dynamic_shared_bytes(kernel)));
  }
  try {
    emulator::check_launch(kernel.info, {config.grid, config.block, config.shared_bytes},
                           arguments);
  } catch (const KernelFault& fault) {
    throw Misuse(cudaErrorInvalidConfiguration, "{}", fault.what());
  }
  if (!config.is_cooperative) return;
  const int room =
      card.model->multiprocessors *
      card.resident_blocks(config.block.count(), config.shared_bytes + kernel.info.shared_bytes);
  if (std::cmp_greater(config.grid.count(), room)) {
    throw Misuse(cudaErrorCooperativeLaunchTooLarge,
                 "{}: cannot launch {} cooperatively; {} has room for {}", name_of(kernel),
                 counted(config.grid.count(), "block"), card.model->name, grouped(room));
  }
}

}  // namespace

Library& Device::load_library(std::string image, std::string ptxas_options) {
  auto library = std::make_unique<Library>(std::move(image), std::move(ptxas_options));
  open(*library);
  return registry().add(std::move(library));
}

void Device::unload_library(Library& library) {
  synchronize();
  library.unload(allocations, true);
  registry().remove(library);
}

Library& Device::open(Library& library) {
  library.open(card(selected_), recorder);
  return library;
}

Kernel& Device::find_kernel(Library& library, const char* name) {
  if (open(library).module_with(&at(name), PtxIndex::Kind::kernel) == nullptr)
    throw Failure{cudaErrorSymbolNotFound};
  return library.kernel(name);
}

Kernel& Device::loaded_kernel(const void* key) {
  Kernel& kernel = registry().kernel(key);
  if (!kernel.piece.module) open(*kernel.library).load(kernel, allocations);
  return kernel;
}

emulator::Module::Symbol Device::variable(Library& library, const std::string& name) {
  return open(library).variable(name, allocations);
}

int Device::kernel_attribute(const void* key, int which) {
  const Kernel& kernel = loaded_kernel(key);
  switch (which) {
    case CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK: {
      const auto& block = kernel.info.required_block;
      const std::uint64_t most =
          block ? (*block)[0] * (*block)[1] * (*block)[2] : kernel.info.max_threads;
      return static_cast<int>(std::min<std::uint64_t>(most, 1024));
    }
    case CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES:
      return static_shared_bytes(kernel);
    case CU_FUNC_ATTRIBUTE_NUM_REGS:
      return assumed_registers;
    // CUB chooses its tiles by this, and they must be those that the kernel was compiled with.
    case CU_FUNC_ATTRIBUTE_PTX_VERSION:
      return static_cast<int>(kernel.piece.ptx->target());
    case CU_FUNC_ATTRIBUTE_BINARY_VERSION:
      return static_cast<int>(card(selected_).capability);
    case CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES:
      return max_dynamic_shared_bytes(kernel);
    case CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT:
      return kernel.shared_carveout;
    default:
      if (which < 0 || which >= CU_FUNC_ATTRIBUTE_MAX) throw Failure{cudaErrorInvalidValue};
      return 0;
  }
}

void Device::set_kernel_attribute(const void* key, int which, int value) {
  Kernel& kernel = loaded_kernel(key);
  if (which == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES) {
    // A program may try a size to see whether it fits. If it launches regardless, that is a fault.
    const int most =
        card(selected_).attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
    if (value < 0 || value > most - static_shared_bytes(kernel))
      throw Failure{cudaErrorInvalidValue};
    kernel.max_dynamic_shared_bytes = value;
  } else if (which == CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT) {
    if (value < -1 || value > 100) throw Failure{cudaErrorInvalidValue};
    kernel.shared_carveout = value;
  } else if (which >= CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH &&
             which <= CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH) {
    if (value > 1) throw Refusal{name_of(kernel), "the emulator has no clusters of blocks"};
  } else if (which != CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED &&
             which != CU_FUNC_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE) {
    throw Failure{cudaErrorInvalidValue};
  }
}

int Device::occupancy(const void* key, int threads, std::uint64_t dynamic_shared_bytes) {
  const Kernel& kernel = loaded_kernel(key);
  if (threads <= 0) throw Misuse(cudaErrorInvalidValue, "a block cannot have {} threads", threads);
  recorder.note(
      "The program asked for an occupancy, which was worked out without registers. A GPU may "
      "answer less, and so get another grid.");
  if (std::cmp_greater(dynamic_shared_bytes, max_dynamic_shared_bytes(kernel))) return 0;
  return card(selected_).resident_blocks(threads, dynamic_shared_bytes + kernel.info.shared_bytes);
}

std::vector<Device::Parameter> Device::parameters(const void* key) {
  const Kernel& kernel = loaded_kernel(key);
  std::vector<Parameter> all;
  std::size_t end = 0;
  for (const emulator::KernelInfo::Parameter& one : kernel.info.parameters) {
    const std::size_t stated = kernel.array_alignments.at(all.size());
    const std::size_t alignment = stated != 0 ? stated : std::max<std::size_t>(one.size, 1);
    all.push_back({ceil_div(end, alignment) * alignment, one.size});
    end = all.back().offset + one.size;
  }
  return all;
}

std::string Device::execute(Kernel& kernel, const LaunchConfig& config,
                            std::span<const Bytes> arguments) {
  return recorder.launch(*kernel.piece.module, *kernel.piece.ptx, kernel.name, config, arguments);
}

void Device::launch(const void* key, LaunchConfig config, CUstream stream, void* const* arguments) {
  streams[stream];
  Kernel& kernel = loaded_kernel(key);
  std::vector<Bytes> values;
  for (const emulator::KernelInfo::Parameter& parameter : kernel.info.parameters) {
    const std::byte* const bytes = &at(static_cast<std::byte*>((&at(arguments))[values.size()]));
    values.emplace_back(bytes, bytes + parameter.size);
  }
  const Card on = card(selected_);
  require_launchable(on, kernel, config, values);
  config.architecture = capability_of(*on.model);
  flush_printed();
  // The recorder has already recorded what is caught here.
  try {
    printed_ = execute(kernel, config, values);
  } catch (const emulator::RaceFault&) {
    sticky_error = cudaErrorLaunchFailure;
  } catch (const KernelFault& fault) {
    sticky_error = is_failed_assertion(fault) ? cudaErrorAssert : cudaErrorIllegalAddress;
  } catch (const CannotRun&) {
    throw Failure{cudaErrorNotSupported};
  }
}

}  // namespace samebits::stand_in
