#include <algorithm>
#include <array>
#include <map>
#include <mutex>

#include "harness/compute/devices/cuda_driver.hpp"
#include "harness/compute/devices/device.hpp"
#include "harness/core/embedded.hpp"
#include "harness/core/error.hpp"
#include "harness/core/gpus.hpp"
#include "harness/core/tensor.hpp"
#include "harness/core/text.hpp"
#include "harness/emulator/emulator.hpp"

namespace samebits {
namespace {

/// Under MIG the driver gives the instance's UUID, and only the name tells that it is one.
std::string uuid_text(const CUuuid& uuid, std::string_view name) {
  std::string text = name.find(" MIG ") == std::string_view::npos ? "GPU" : "MIG";
  for (std::size_t i = 0; i < sizeof uuid.bytes; ++i) {
    if (i == 0 || i == 4 || i == 6 || i == 8 || i == 10) text += '-';
    text += formatted("{:02x}", unsigned{static_cast<unsigned char>(uuid.bytes[i])});
  }
  return text;
}

CUdevice device_at(const CudaDriver& driver, int ordinal) {
  CUdevice device = 0;
  driver.check(driver.cuDeviceGet(&device, ordinal), "cannot find the GPU");
  return device;
}

DeviceInfo describe(const CudaDriver& driver, CUdevice device) {
  constexpr std::string_view action = "cannot query the GPU";
  const auto attribute = [&](CUdevice_attribute which) {
    int value = 0;
    driver.check(driver.cuDeviceGetAttribute(&value, which, device), action);
    return value;
  };
  std::array<char, 256> name{};
  driver.check(driver.cuDeviceGetName(name.data(), name.size() - 1, device), action);
  CUuuid uuid{};
  driver.check(driver.cuDeviceGetUuid(&uuid, device), action);
  const int multiprocessors = attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
  return {.name = name.data(),
          .hardware = driver.is_hardware(),
          .uuid = uuid_text(uuid, name.data()),
          .capability = formatted("{}.{}", attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR),
                                  attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)),
          .driver = driver.version(),
          .multiprocessors = multiprocessors,
          .cap = cap_of(multiprocessors,
                        attribute(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR))};
}

class CudaDevice final : public Device {
 public:
  CudaDevice() : device_(device_at(driver_, 0)), info_(describe(driver_, device_)) {
    driver_.check(driver_.cuDevicePrimaryCtxRetain(&context_, device_), "cannot open the GPU");
    const auto turn = take_turn();
    driver_.check(driver_.cuStreamCreate(&stream_, CU_STREAM_NON_BLOCKING), "cannot open a stream");
  }
  CudaDevice(const CudaDevice&) = delete;
  CudaDevice& operator=(const CudaDevice&) = delete;

  ~CudaDevice() override {
    driver_.cuCtxSetCurrent(context_);
    for (const auto& [name, module] : modules_) driver_.cuModuleUnload(module);
    driver_.cuStreamDestroy(stream_);
    driver_.cuDevicePrimaryCtxRelease(device_);
  }

  [[nodiscard]] const DeviceInfo& info() const override { return info_; }

  std::optional<std::uint64_t> free_memory() override {
    const auto turn = take_turn();
    std::size_t free = 0;
    std::size_t total = 0;
    driver_.check(driver_.cuMemGetInfo(&free, &total), "cannot query the GPU's memory");
    return free;
  }

  Address allocate(std::uint64_t size) override {
    const auto turn = take_turn();
    const std::uint64_t guarded_size = size + (2 * guard_bytes);
    CUdeviceptr start = 0;
    driver_.check(driver_.cuMemAlloc(&start, guarded_size),
                  formatted("cannot allocate {} bytes on the GPU", grouped(size)));
    const CUresult filled = awaited(
        driver_.cuMemsetD8Async(start, static_cast<unsigned char>(poison), guarded_size, stream_));
    if (filled != CUDA_SUCCESS) driver_.cuMemFree(start);
    driver_.check(filled, "cannot fill GPU memory");
    return start + guard_bytes;
  }

  void release(Address buffer) noexcept override {
    const std::scoped_lock lock(mutex_);
    driver_.cuCtxSetCurrent(context_);
    driver_.cuMemFree(buffer - guard_bytes);
  }

  void upload(Address buffer, std::span<const std::byte> bytes) override {
    if (bytes.empty()) return;
    const auto turn = take_turn();
    driver_.check(awaited(driver_.cuMemcpyHtoDAsync(buffer, bytes.data(), bytes.size(), stream_)),
                  "cannot copy to the GPU");
  }

  void download(std::span<std::byte> bytes, Address buffer) override {
    if (bytes.empty()) return;
    const auto turn = take_turn();
    driver_.check(awaited(driver_.cuMemcpyDtoHAsync(bytes.data(), buffer, bytes.size(), stream_)),
                  "cannot copy from the GPU");
  }

  void check_guards(Address buffer, std::uint64_t size) override {
    Bytes guard(guard_bytes);
    for (const Address start : {buffer - guard_bytes, buffer + size}) {
      download(guard, start);
      require_guard_intact(guard, static_cast<std::int64_t>(start - buffer), size);
    }
  }

  void launch_bytes(const KernelName& kernel, std::uint32_t blocks,
                    std::span<const std::byte> argument) override {
    const auto turn = take_turn();
    std::vector<Bytes> arguments{Bytes(argument.begin(), argument.end())};
    run(module(kernel.module), kernel.entry, {.grid = {blocks}, .block = {kernels::block_threads}},
        arguments);
  }

  void launch_ptx(const emulator::Module& ptx, const std::string& entry,
                  const emulator::Launch& launch, std::vector<Bytes> arguments) override {
    const auto turn = take_turn();
    CUmodule loaded = nullptr;
    driver_.check(driver_.cuModuleLoadData(&loaded, ptx.text().c_str()),
                  formatted("cannot load the PTX on compute capability {}, driver {}",
                            info_.capability, info_.driver));
    const std::unique_ptr<CUmod_st, decltype(driver_.cuModuleUnload)> owner(loaded,
                                                                            driver_.cuModuleUnload);
    try {
      run(loaded, entry, launch, arguments);
    } catch (const CannotRun& error) {
      throw KernelFault("{}", error.what());
    }
  }

 private:
  void run(CUmodule module, const std::string& entry, const emulator::Launch& launch,
           std::vector<Bytes>& arguments) {
    CUfunction function = nullptr;
    driver_.check(driver_.cuModuleGetFunction(&function, module, entry.c_str()),
                  "cannot find the kernel " + entry);
    constexpr std::uint32_t shared_without_asking = 32
                                                    << 10;  // 48 KiB, less room for static arrays
    if (launch.shared_bytes > shared_without_asking) {
      driver_.check(
          driver_.cuFuncSetAttribute(function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                     static_cast<int>(launch.shared_bytes)),
          formatted("cannot give {} {} bytes of shared memory", entry, launch.shared_bytes));
    }

    std::vector<void*> parameters;
    parameters.reserve(arguments.size());
    for (Bytes& argument : arguments) parameters.push_back(argument.data());
    const auto [grid, block] = std::pair(launch.grid, launch.block);
    const CUresult result =
        awaited(driver_.cuLaunchKernel(function, grid.x, grid.y, grid.z, block.x, block.y, block.z,
                                       launch.shared_bytes, stream_, parameters.data(), nullptr));
    try {
      driver_.check(result, "the launch of " + entry + " failed");
    } catch (const CannotRun& error) {
      failed_launch_ = error.what();
      throw;
    }
  }

  /// The result of work that was put on the stream, once that work is done.
  [[nodiscard]] CUresult awaited(CUresult queued) const {
    return queued == CUDA_SUCCESS ? driver_.cuStreamSynchronize(stream_) : queued;
  }

  /// A failed kernel makes every later call fail. Taking turns keeps the blame on that kernel.
  std::unique_lock<std::mutex> take_turn() {
    std::unique_lock lock(mutex_);
    if (!failed_launch_.empty()) throw CannotRun("{}", failed_launch_);
    driver_.check(driver_.cuCtxSetCurrent(context_), "cannot use the GPU");
    return lock;
  }

  CUmodule module(const std::string& name) {
    if (const auto loaded = modules_.find(name); loaded != modules_.end()) return loaded->second;
    CUmodule module = nullptr;
    const std::string_view image = embedded_file("kernels/" + name + ".fatbin");
    driver_.check(driver_.cuModuleLoadData(&module, image.data()),
                  formatted("cannot load kernels built with CUDA {} on compute capability {}, "
                            "driver {}",
                            CUDA_VERSION / 1000, info_.capability, info_.driver));
    return modules_[name] = module;
  }

  CudaDriver driver_;
  CUdevice device_;
  DeviceInfo info_;
  CUcontext context_ = nullptr;
  CUstream stream_ = nullptr;
  std::mutex mutex_;
  std::map<std::string, CUmodule> modules_;
  std::string failed_launch_;
};

}  // namespace

std::unique_ptr<Device> open_cuda_device() { return std::make_unique<CudaDevice>(); }

std::vector<DeviceInfo> describe_cuda_devices() {
  const CudaDriver driver;
  std::vector<DeviceInfo> devices(static_cast<std::size_t>(driver.device_count()));
  int ordinal = 0;
  for (DeviceInfo& info : devices) info = describe(driver, device_at(driver, ordinal++));
  return devices;
}

}  // namespace samebits
