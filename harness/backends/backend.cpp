#include "harness/backends/backend.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "harness/core/error.hpp"
#include "harness/core/text.hpp"

namespace samebits {
namespace {

class ReferenceBackend final : public Backend {
 public:
  [[nodiscard]] std::string_view name() const override { return "reference"; }
  [[nodiscard]] bool is_reference() const override { return true; }

  [[nodiscard]] std::uint64_t increment(const Plan& plan) const override {
    return plan.reference_increment();
  }

  void compute(const Plan& plan, State start, Window window,
               std::span<std::byte> out) const override {
    plan.compute_reference(start, window, out);
  }
};

class KernelBackend final : public Backend {
 public:
  KernelBackend(std::string name, std::unique_ptr<Device> device)
      : name_(std::move(name)), device_(std::move(device)) {}

  [[nodiscard]] std::string_view name() const override { return name_; }
  [[nodiscard]] Device* device() const override { return device_.get(); }

  [[nodiscard]] std::uint64_t increment(const Plan& plan) const override {
    return plan.kernel_increment();
  }

  void compute(const Plan& plan, State start, Window window,
               std::span<std::byte> out) const override {
    if (window.count == 0) return;
    const DeviceBuffer buffer(*device_, out.size());
    plan.launch(*device_, start, window, buffer.address());
    buffer.download(out);
  }

 private:
  std::string name_;
  std::unique_ptr<Device> device_;
};

}  // namespace

std::string Backend::description() const {
  if (device() == nullptr) return formatted("{} (computed on the CPU; no GPU ran)", name());
  const DeviceInfo& info = device()->info();
  if (!info.hardware) return formatted("{} ({}; no GPU ran)", name(), printable(info.name));
  return formatted("{} (hardware: {}, driver {})", name(), printable(info.name), info.driver);
}

const Backend& reference_backend() {
  static const ReferenceBackend backend;
  return backend;
}

std::unique_ptr<Backend> kernel_backend(std::string name, std::unique_ptr<Device> device) {
  return std::make_unique<KernelBackend>(std::move(name), std::move(device));
}

std::string parse_backend_name(std::string_view name) {
  const std::vector<std::string_view> names{"reference", "emulator", "cuda"};
  std::string word = lowercase(trimmed(name));
  if (std::ranges::count(names, word) == 0) unknown_word("backend", name, names);
  return word;
}

std::unique_ptr<Backend> open_backend(std::string_view name) {
  const std::string word = parse_backend_name(name);
  if (word == "reference") return std::make_unique<ReferenceBackend>();
  return kernel_backend(word, word == "cuda" ? open_cuda_device() : open_emulator());
}

std::unique_ptr<Backend> open_best_kernel_backend() {
  try {
    return open_backend("cuda");
  } catch (const NoGpu&) {
    return open_backend("emulator");
  } catch (const CannotRun& error) {
    throw CannotRun("{}; --backend emulator needs no GPU", error.what());
  }
}

}  // namespace samebits
