#include "harness/frontends/cuda/launches.hpp"

#include <unistd.h>

#include <vector>

#include "harness/core/files.hpp"

namespace samebits::stand_in {

void launch_with(Device& device, const void* kernel, LaunchConfig config, CUstream stream,
                 void* const* arguments, std::span<const CUlaunchAttribute> attributes) {
  std::vector<CUevent> events;
  for (const CUlaunchAttribute& attribute : attributes) {
    const CUlaunchAttributeValue& value = attribute.value;
    switch (attribute.id) {
      case CU_LAUNCH_ATTRIBUTE_COOPERATIVE:
        config.is_cooperative = value.cooperative != 0;
        break;
      case CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION:
        if (value.clusterDim.x > 1 || value.clusterDim.y > 1 || value.clusterDim.z > 1) {
          throw Refusal{emulator::readable_name(registry().kernel(kernel).name),
                        "the emulator has no clusters of blocks. Launch it without them"};
        }
        break;
      case CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_EVENT:
        events.push_back(value.programmaticEvent.event);
        break;
      case CU_LAUNCH_ATTRIBUTE_LAUNCH_COMPLETION_EVENT:
        events.push_back(value.launchCompletionEvent.event);
        break;
      // These only allow or prefer something that is faster.
      case CU_LAUNCH_ATTRIBUTE_IGNORE:
      case CU_LAUNCH_ATTRIBUTE_ACCESS_POLICY_WINDOW:
      case CU_LAUNCH_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE:
      case CU_LAUNCH_ATTRIBUTE_PREFERRED_CLUSTER_DIMENSION:
      case CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION:
      case CU_LAUNCH_ATTRIBUTE_PRIORITY:
      case CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN_MAP:
      case CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN:
      case CU_LAUNCH_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT:
        break;
      default:
        throw CannotRun("the stand-in lacks launch attribute {}. Launch without it",
                        static_cast<int>(attribute.id));
    }
  }
  device.launch(kernel, config, stream, arguments);
  for (CUevent event : events) device.record(event, stream);
}

std::string obey_jit_options(std::span<const CUjit_option> options, void** values) {
  std::string ptxas_options;
  for (std::size_t index = 0; index < options.size(); ++index) {
    void*& value = (&at(values))[index];
    switch (options[index]) {
      case CU_JIT_OPTIMIZATION_LEVEL:
        ptxas_options = static_cast<std::uint32_t>(address_of(value)) == 0 ? "-O0" : "";
        break;
      case CU_JIT_INFO_LOG_BUFFER:
      case CU_JIT_ERROR_LOG_BUFFER:
        if (value != nullptr) *static_cast<char*>(value) = '\0';
        break;
      case CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES:
      case CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES:
      case CU_JIT_WALL_TIME:
        value = nullptr;
        break;
      case CU_JIT_GLOBAL_SYMBOL_NAMES:
        throw CannotRun("the stand-in cannot link a module to the host's variables");
      default:
        break;
    }
  }
  return ptxas_options;
}

std::string image_in_memory(const void* image) {
  return std::string(image_at(&at(static_cast<const char*>(image))));
}

std::string image_in_file(const char* path) {
  if (access(&at(path), R_OK) != 0) throw Failure{cudaErrorFileNotFound};
  return read_file(path, max_module_bytes);
}

}  // namespace samebits::stand_in
