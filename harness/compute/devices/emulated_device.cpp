#include <algorithm>
#include <map>
#include <mutex>
#include <utility>

#include "harness/compute/devices/device.hpp"
#include "harness/core/embedded.hpp"
#include "harness/emulator/emulator.hpp"

namespace samebits {
namespace {

class EmulatedDevice final : public Device {
 public:
  explicit EmulatedDevice(DeviceInfo identity) : info_(std::move(identity)) {
    info_.hardware = false;
  }

  [[nodiscard]] const DeviceInfo& info() const override { return info_; }

  Address allocate(std::uint64_t size) override { return memory_.allocate(size); }
  void release(Address buffer) noexcept override { memory_.release(buffer); }

  void upload(Address buffer, std::span<const std::byte> bytes) override {
    std::ranges::copy(bytes, memory_.at(buffer, bytes.size()).begin());
  }

  void download(std::span<std::byte> bytes, Address buffer) override {
    std::ranges::copy(memory_.at(buffer, bytes.size()), bytes.begin());
  }

  /// A stray write has already faulted, at the instruction that made it.
  void check_guards(Address /*buffer*/, std::uint64_t /*size*/) override {}

  void launch_bytes(const KernelName& kernel, std::uint32_t blocks,
                    std::span<const std::byte> argument) override {
    launch_ptx(module(kernel.module), kernel.entry,
               {.grid = {blocks}, .block = {kernels::block_threads}},
               {Bytes(argument.begin(), argument.end())});
  }

  void launch_ptx(const emulator::Module& module, const std::string& entry,
                  const emulator::Launch& launch, std::vector<Bytes> arguments) override {
    emulator::run(module.kernel(entry), launch, std::move(arguments), memory_);
  }

 private:
  const emulator::Module& module(const std::string& name) {
    const std::scoped_lock lock(mutex_);
    return modules_.try_emplace(name, embedded_file("kernels/" + name + ".ptx")).first->second;
  }

  DeviceInfo info_;
  emulator::GlobalMemory memory_;
  std::mutex mutex_;
  std::map<std::string, emulator::Module> modules_;
};

}  // namespace

std::unique_ptr<Device> open_emulator() { return open_emulator({.name = "PTX emulator"}); }

std::unique_ptr<Device> open_emulator(DeviceInfo identity) {
  return std::make_unique<EmulatedDevice>(std::move(identity));
}

}  // namespace samebits
