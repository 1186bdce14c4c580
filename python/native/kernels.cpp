// What `samebits.kernels` calls: compiles a user's kernel, and launches it on the emulator.
#include <cxxabi.h>
#include <nanobind/stl/array.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <memory>

#include "harness/core/gpus.hpp"
#include "harness/core/launch_report.hpp"
#include "harness/core/text.hpp"
#include "harness/gate/user_kernels/source.hpp"
#include "python/native/bindings.hpp"

namespace samebits::python {
namespace {

/// A kernel of a compiled file.
struct Entry {
  std::shared_ptr<const KernelSource> source;
  emulator::KernelInfo info;
};

/// A compiled file.
struct Source {
  Source(const Path& file, std::vector<std::string> flags)
      : source(std::make_shared<KernelSource>(file, std::move(flags))) {
    static_cast<void>(source->ptx());
  }

  std::shared_ptr<const KernelSource> source;
};

using Dimensions = std::array<std::uint32_t, 3>;

/// One launch, with memory and variables of its own.
class Run {
 public:
  explicit Run(const Entry& entry)
      : entry_(entry), module_(emulator::Ptx::parse(entry.source->ptx().text()), memory_) {}

  std::uint64_t allocate(std::uint64_t size) { return memory_.allocate(size); }

  std::pair<std::uint64_t, std::size_t> variable(const std::string& name) {
    const emulator::Module::Symbol symbol = module_.variable(name);
    return {symbol.address, symbol.size};
  }

  void upload(std::uint64_t address, const ByteArray<const std::uint8_t>& bytes) {
    std::ranges::copy(bytes_in(bytes), memory_.at(address, bytes.size()).begin());
  }

  void download(const ByteArray<std::uint8_t>& out, std::uint64_t address) const {
    std::ranges::copy(memory_.at(address, out.size()), reinterpret_cast<std::byte*>(out.data()));
  }

  /// Sets those of `out` to 1 whose bytes of the allocation the launch stored to.
  void mark_stored(const ByteArray<std::uint8_t>& out, std::uint64_t address) const {
    const auto found = report_.stored.find(address);
    if (found == report_.stored.end()) return;
    for (std::size_t i = 0; i < std::min(found->second.size(), out.size()); ++i) {
      if (found->second[i]) out.data()[i] = 1;
    }
  }

  void launch(const std::vector<nb::bytes>& parameters, LaunchConfig config, std::uint8_t order) {
    std::vector<Bytes> arguments;
    for (const nb::bytes& parameter : parameters) {
      const auto* const first = static_cast<const std::byte*>(parameter.data());
      arguments.emplace_back(first, first + parameter.size());
    }
    config.schedule = static_cast<Schedule>(order);
    config.report = &report_;
    const nb::gil_scoped_release without_gil;
    module_.launch(entry_.info.entry, config, arguments);
  }

  [[nodiscard]] nb::bytes printed() const {
    return nb::bytes(report_.printed.data(), report_.printed.size());
  }

 private:
  Entry entry_;
  emulator::GlobalMemory memory_;
  emulator::Module module_;
  LaunchReport report_;
};

LaunchConfig launch_config(Dimensions grid, Dimensions block, std::uint32_t shared_bytes,
                           bool is_cooperative, unsigned architecture, std::uint64_t step_limit,
                           bool detects_races) {
  return {.grid = {grid[0], grid[1], grid[2]},
          .block = {block[0], block[1], block[2]},
          .shared_bytes = shared_bytes,
          .is_cooperative = is_cooperative,
          .architecture = architecture,
          .step_limit = step_limit,
          .detects_races = detects_races};
}

std::vector<std::pair<std::size_t, char>> parameters_of(const Entry& entry) {
  std::vector<std::pair<std::size_t, char>> parameters;
  parameters.reserve(entry.info.parameters.size());
  for (const auto& parameter : entry.info.parameters)
    parameters.emplace_back(parameter.size, parameter.kind);
  return parameters;
}

auto emulated_gpu(std::string_view name) {
  const Gpu& gpu = parse_gpu(name);
  std::string digits(gpu.capability);
  std::erase(digits, '.');
  const unsigned architecture = gpu.vendor == Vendor::nvidia ? std::stoi("0" + digits) : 0;
  if (architecture < 75) throw BadInput("the emulator cannot imitate {}", gpu.name);
  return std::tuple(gpu.name, architecture, gpu.multiprocessors, gpu.cap());
}

std::string demangled(const std::string& name) {
  const std::unique_ptr<char, void (*)(void*)> text(
      name.starts_with("_Z") ? abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr)
                             : nullptr,
      std::free);
  return text ? text.get() : name;
}

}  // namespace

void bind_kernels(nb::module_& module) {
  module.def("emulated_gpu", emulated_gpu);
  module.def("demangled", demangled);
  module.def("readable_name", emulator::readable_name);

  nb::class_<Source>(module, "Source")
      .def(nb::init<const Path&, std::vector<std::string>>(), WithoutGil())
      .def("entry", [](const Source& self, const std::string& name) {
        const CompiledKernel& kernel = self.source->kernel(name);
        return Entry{{self.source, kernel.source}, kernel.info};
      });

  nb::class_<Entry>(module, "Entry")
      .def_prop_ro("name", [](const Entry& self) { return self.info.entry; })
      .def_prop_ro("ptx", [](const Entry& self) { return self.source->ptx().text(); })
      .def_prop_ro("target", [](const Entry& self) { return self.source->ptx().target(); })
      .def_prop_ro("parameters", parameters_of);

  const nb::class_<LaunchConfig> config(module, "LaunchConfig");
  module.def("launch_config", launch_config);

  nb::class_<Run>(module, "Run")
      .def(nb::init<const Entry&>())
      .def("allocate", &Run::allocate)
      .def("variable", &Run::variable)
      .def("upload", &Run::upload)
      .def("download", &Run::download)
      .def("mark_stored", &Run::mark_stored)
      .def("launch", &Run::launch)
      .def_prop_ro("printed", &Run::printed);
}

}  // namespace samebits::python
