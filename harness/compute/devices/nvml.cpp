#include "harness/compute/devices/nvml.hpp"

#include <dlfcn.h>

#include <array>

#include "harness/core/error.hpp"
#include "harness/core/machine.hpp"
#include "harness/core/text.hpp"

namespace samebits {
namespace {

// The toolkit's compiler packages lack nvml.h, so the little that is needed is declared here.
using NvmlHandle = struct NvmlDevice*;
enum NvmlResult : int {
  success = 0,
  not_supported = 3,
  no_permission = 4,
  not_found = 6,
  function_not_found = 13
};
constexpr unsigned nvml_uuid_bytes = 96;

class Nvml {
 public:
  explicit Nvml(void* library) : library_(library) {}

  template <class... Arguments>
  NvmlResult call(const char* name, Arguments... arguments) const {
    const auto function = reinterpret_cast<NvmlResult (*)(Arguments...)>(dlsym(library_, name));
    return function != nullptr ? function(arguments...) : function_not_found;
  }

  void check(NvmlResult result) const {
    if (result == success) return;
    const auto explain =
        reinterpret_cast<const char* (*)(NvmlResult)>(dlsym(library_, "nvmlErrorString"));
    throw CannotRun("{} (NVML error {})", explain != nullptr ? explain(result) : "unknown error",
                    int{result});
  }

  [[nodiscard]] std::string uuid_of(NvmlHandle device) const {
    std::array<char, nvml_uuid_bytes + 1> uuid{};
    check(call("nvmlDeviceGetUUID", device, uuid.data(), nvml_uuid_bytes));
    return uuid.data();
  }

  [[nodiscard]] bool has_mig_on(NvmlHandle card) const {
    unsigned current = 0;
    unsigned pending = 0;
    const NvmlResult result = call("nvmlDeviceGetMigMode", card, &current, &pending);
    if (result != not_supported && result != function_not_found) check(result);
    return result == success && current != 0;
  }

  [[nodiscard]] std::vector<ListedGpu> instances_of(NvmlHandle card) const {
    unsigned slots = 0;
    check(call("nvmlDeviceGetMaxMigDeviceCount", card, &slots));
    std::vector<ListedGpu> instances;
    for (unsigned slot = 0; slot < slots; ++slot) {
      NvmlHandle instance = nullptr;
      const NvmlResult result = call("nvmlDeviceGetMigDeviceHandleByIndex", card, slot, &instance);
      if (result == not_found || result == no_permission) continue;
      check(result);
      instances.push_back({.uuid = uuid_of(instance)});
    }
    return instances;
  }

  [[nodiscard]] std::vector<ListedGpu> gpus_of_card(unsigned index) const {
    ListedGpu listed;
    try {
      NvmlHandle card = nullptr;
      const NvmlResult result = call("nvmlDeviceGetHandleByIndex_v2", index, &card);
      if (result == no_permission) return {};  // it belongs to another job
      check(result);
      listed.uuid = uuid_of(card);
      if (!has_mig_on(card)) return {listed};
      if (std::vector<ListedGpu> instances = instances_of(card); !instances.empty())
        return instances;
      listed.problem = "MIG is on, and this process sees no instance of the card";
    } catch (const CannotRun& error) {
      listed.problem = formatted("cannot query GPU {} of nvidia-smi: {}", index, error.what());
    }
    return {listed};
  }

 private:
  void* library_;
};

}  // namespace

std::optional<std::vector<ListedGpu>> list_gpus_with_nvml() {
  const std::string chosen = environment_variable("SAMEBITS_NVML");
  const bool is_chosen = !chosen.empty();
  void* const library =
      dlopen(is_chosen ? chosen.c_str() : "libnvidia-ml.so.1", RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr && is_chosen)
    throw CannotRun("no library at SAMEBITS_NVML: {}", printable(dlerror()));
  if (library == nullptr) return std::nullopt;

  const Nvml nvml(library);
  unsigned cards = 0;
  if (nvml.call("nvmlInit_v2") != success ||
      nvml.call("nvmlDeviceGetCount_v2", &cards) != success) {
    return std::nullopt;
  }
  std::vector<ListedGpu> gpus;
  for (unsigned index = 0; index < cards; ++index) {
    for (const ListedGpu& gpu : nvml.gpus_of_card(index)) gpus.push_back(gpu);
  }
  return gpus;
}

}  // namespace samebits
