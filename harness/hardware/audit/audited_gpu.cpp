#include "harness/hardware/audit/audited_gpu.hpp"

#include <algorithm>
#include <cstdlib>
#include <set>

#include "harness/compute/devices/nvml.hpp"
#include "harness/core/children.hpp"
#include "harness/core/gpus.hpp"
#include "harness/core/interrupt.hpp"
#include "harness/core/sha256.hpp"
#include "harness/core/text.hpp"
#include "harness/hardware/audit/record_file.hpp"

namespace samebits {
namespace {

constexpr const char* visibility = "CUDA_VISIBLE_DEVICES";
constexpr std::size_t max_gpus = 128;

struct Candidate {
  std::string selector;  ///< an entry for CUDA_VISIBLE_DEVICES
  AuditedGpu gpu;
};

/// The UUID without its GPU- or MIG- prefix, on which CUDA and NVML need not agree.
std::string uuid_digits(std::string_view uuid) {
  const std::string text = lowercase(trimmed(uuid));
  const bool has_kind =
      text.starts_with("gpu-") || text.starts_with("mig-") || text.starts_with("emu-");
  return text.substr(has_kind ? 4 : 0);
}

bool fits(std::string_view choice, const AuditedGpu& gpu) {
  return uuid_digits(gpu.device.uuid).starts_with(uuid_digits(choice));
}

bool is_chosen(std::span<const std::string> chosen, const AuditedGpu& gpu) {
  return chosen.empty() ||
         std::ranges::any_of(chosen, [&](const auto& choice) { return fits(choice, gpu); });
}

void refuse_indices(std::span<const std::string> chosen) {
  constexpr std::size_t fewest_digits = 4;
  for (const std::string& choice : chosen) {
    if (uuid_digits(choice).size() >= fewest_digits) continue;
    throw BadInput(
        "--devices takes UUIDs as `nvidia-smi -L` prints them, or their first {} digits or more, "
        "not {}: "
        "an index means different GPUs to different programs",
        fewest_digits, quote(choice));
  }
}

/// Removes the GPUs that were not chosen. A choice that fits no UUID may mean a GPU whose UUID
/// could not be read, so such GPUs are then kept.
void keep_chosen(std::vector<AuditedGpu>& gpus, std::span<const std::string> chosen) {
  const auto is_nameless = [](const AuditedGpu& gpu) { return gpu.device.uuid.empty(); };
  bool keeps_nameless = false;
  for (const std::string& choice : chosen) {
    const auto count =
        std::ranges::count_if(gpus, [&](const AuditedGpu& gpu) { return fits(choice, gpu); });
    if (count == 0 && std::ranges::any_of(gpus, is_nameless)) {
      keeps_nameless = true;
    } else if (count != 1) {
      throw BadInput("{} fits {} of the visible GPUs: {}", quote(choice),
                     count == 0 ? "none" : "several",
                     join(gpus, ", ", [](const AuditedGpu& gpu) { return gpu.device.uuid; }));
    }
  }
  std::erase_if(gpus, [&](const AuditedGpu& gpu) {
    return !is_chosen(chosen, gpu) && !(keeps_nameless && is_nameless(gpu));
  });
}

/// CUDA reads the variable up to its first negative entry, which is how "-1" hides every GPU.
std::vector<Candidate> candidates_in(std::string_view entries) {
  std::vector<Candidate> candidates;
  for (const std::string_view piece : split(entries, ',')) {
    const std::string entry(trimmed(piece));
    if (entry.empty() || entry.starts_with('-')) break;
    candidates.push_back({entry, {.device = {.uuid = is_uuid(entry) ? entry : ""}}});
  }
  if (!candidates.empty()) return candidates;
  return {{.gpu = {.problem = formatted("no CUDA device: {} is {}", visibility, quote(entries))}}};
}

std::vector<ListedGpu> list_all_gpus() {
  if (auto listed = list_gpus_with_nvml(); listed && !listed->empty()) return *listed;
  std::vector<ListedGpu> listed;
  for (const DeviceInfo& device : describe_cuda_devices()) listed.push_back({.uuid = device.uuid});
  if (listed.at(0).uuid.starts_with("MIG")) {
    listed.push_back(
        {.problem = "there may be more GPUs: without NVML, only one MIG instance can be found"});
  }
  return listed;
}

std::vector<Candidate> candidates_on_machine(double timeout_seconds) {
  std::vector<Candidate> candidates;
  const auto list = [](std::size_t, Parent& parent) {
    const auto describe = [](const ListedGpu& gpu) {
      return Json::object({{"uuid", gpu.uuid}, {"problem", gpu.problem}});
    };
    parent.report(Json::list(list_all_gpus(), describe).one_line());
  };
  run_in_children(1, timeout_seconds, list, [&](std::size_t, const ChildEnding& ending) {
    if (!ending.failure.empty()) {
      candidates.push_back({.gpu = {.problem = "cannot list the GPUs: " + ending.failure}});
      return;
    }
    for (const JsonNode& gpu : JsonNode::parse(ending.report, "the list of GPUs").items()) {
      const std::string uuid = gpu.at("uuid").text();
      candidates.push_back({uuid, {.device = {.uuid = uuid}, .problem = gpu.at("problem").text()}});
    }
  });
  return candidates;
}

/// Asks CUDA about each candidate in a process of its own, so that one bad GPU cannot hide the
/// others.
void identify(std::span<Candidate* const> candidates, double timeout_seconds) {
  const auto ask = [&](std::size_t index, Parent& parent) {
    setenv(visibility, candidates[index]->selector.c_str(), 1);
    Json json = Json::object();
    add_device(json, describe_cuda_devices().at(0));
    parent.report(json.one_line());
  };
  run_in_children(
      candidates.size(), timeout_seconds, ask, [&](std::size_t index, const ChildEnding& ending) {
        auto& [selector, gpu] = *candidates[index];
        const std::string listed = gpu.device.uuid;
        if (!ending.failure.empty()) {
          gpu.problem = listed.empty() ? formatted("entry {} of {}: {}", quote(selector),
                                                   visibility, ending.failure)
                                       : ending.failure;
          return;
        }
        const DeviceInfo device =
            read_device(JsonNode::parse(ending.report, "a GPU's description"));
        // An index or a card's UUID may stand for a MIG instance, so CUDA's answer prevails.
        gpu.device = device;
        if (uuid_digits(listed) == uuid_digits(device.uuid))
          gpu.device.uuid = listed.substr(0, 3) + device.uuid.substr(3);
      });
}

}  // namespace

std::vector<std::unique_ptr<Backend>> AuditedGpu::open_streams(std::size_t count) const {
  setenv(visibility, device.uuid.c_str(), 1);
  std::vector<std::unique_ptr<Backend>> streams;
  while (streams.size() < count) {
    std::unique_ptr<Device> opened = is_emulator ? open_emulator(device) : open_cuda_device();
    if (uuid_digits(opened->info().uuid) != uuid_digits(device.uuid)) {
      throw CannotRun("the driver opened {} in its place", opened->info().uuid);
    }
    streams.push_back(kernel_backend(is_emulator ? "emulator" : "cuda", std::move(opened)));
  }
  return streams;
}

std::vector<AuditedGpu> visible_gpus(std::span<const std::string> chosen, double timeout_seconds) {
  refuse_indices(chosen);
  const char* const entries = std::getenv(visibility);
  std::vector<Candidate> candidates =
      entries != nullptr ? candidates_in(entries) : candidates_on_machine(timeout_seconds);
  if (candidates.size() > max_gpus) throw BadInput("an audit takes at most {} GPUs", max_gpus);

  std::vector<Candidate*> open_questions;
  for (Candidate& candidate : candidates) {
    const AuditedGpu& gpu = candidate.gpu;
    if (gpu.problem.empty() && (gpu.device.uuid.empty() || is_chosen(chosen, gpu)))
      open_questions.push_back(&candidate);
  }
  identify(open_questions, timeout_seconds);
  throw_if_interrupted();

  std::vector<AuditedGpu> gpus;
  std::set<std::string> seen;
  for (const auto& [selector, gpu] : candidates) {
    if (gpu.device.uuid.empty() || seen.insert(uuid_digits(gpu.device.uuid)).second)
      gpus.push_back(gpu);
  }
  keep_chosen(gpus, chosen);
  return gpus;
}

std::vector<AuditedGpu> emulated_gpus(std::span<const std::string> models,
                                      std::span<const std::string> chosen, std::string_view host) {
  refuse_indices(chosen);
  if (models.size() > max_gpus) throw BadInput("an audit takes at most {} GPUs", max_gpus);
  std::vector<AuditedGpu> gpus;
  std::multiset<std::string_view> earlier;
  for (const std::string& model : models) {
    const Gpu& known = parse_gpu(model);
    if (known.vendor != Vendor::nvidia) {
      throw BadInput("{} cannot be emulated: the audit's kernels are for NVIDIA's GPUs",
                     known.name);
    }
    std::string digits =
        sha256(bytes_of(formatted("{} {} {}", host, known.name, earlier.count(known.name))))
            .substr(0, 32);
    for (const std::size_t dash : {20, 16, 12, 8, 0}) digits.insert(dash, 1, '-');
    earlier.insert(known.name);
    gpus.push_back({.device = {.name = std::string(known.name),
                               .uuid = "EMU" + digits,
                               .capability = std::string(known.capability),
                               .driver = "PTX emulator",
                               .multiprocessors = known.multiprocessors,
                               .cap = known.cap()},
                    .is_emulator = true});
  }
  keep_chosen(gpus, chosen);
  return gpus;
}

}  // namespace samebits
