// Feeds bytes to one of the parsers, which may refuse them and must do nothing worse.
// `ci/fuzz` builds it with libFuzzer, and names the parser in SAMEBITS_PARSER.
#include <algorithm>
#include <cstdlib>
#include <string>
#include <string_view>
#include <vector>

#include "harness/core/error.hpp"
#include "harness/emulator/emulator.hpp"
#include "harness/emulator/ptx/data_flow.hpp"
#include "harness/explain/diagnose/printed.hpp"
#include "harness/files/tensors/npy.hpp"
#include "harness/files/tensors/safetensors.hpp"
#include "harness/files/tensors/torch_file.hpp"

namespace samebits {
namespace {

std::vector<StoredTensor> tensors_of(std::string_view parser, const Region& file) {
  if (parser == "npy") return {read_npy(file)};
  if (parser == "safetensors") return read_safetensors(file);
  if (parser == "pickle") return TorchFile(file).contents().tensors;
  if (parser != "zip") throw std::invalid_argument("no such parser");
  const std::vector<ZipMember> members = read_zip(file);
  if (!TorchFile::is_one(members)) throw BadInput("it has no pickle");
  return TorchFile(members).contents().tensors;
}

/// Each kernel is decoded, and then runs briefly on buffers of its own.
void run_ptx(std::string_view text) {
  const emulator::Module module(text);
  for (const emulator::Entry& entry : module.ptx().kernels) {
    const DataFlow flow(entry);
    const emulator::Program& kernel = module.kernel(entry.name);
    emulator::GlobalMemory memory;
    std::vector<Bytes> arguments;
    for (const emulator::Variable& parameter : entry.parameters) {
      append_bits(arguments.emplace_back(), DType::u64, memory.allocate(1024));
      arguments.back().resize(parameter.size);
    }
    try {
      emulator::run(kernel,
                    {.block = {33},
                     .shared_bytes = 256,
                     .schedule = emulator::Schedule{2},
                     .step_limit = 300},
                    arguments, memory);
    } catch (const KernelFault&) {
      continue;
    }
  }
}

/// Returns whether the parser accepted them.
bool feed(std::string_view parser, std::string bytes) {
  try {
    if (parser == "ptx") {
      run_ptx(bytes);
      return true;
    }
    if (parser == "printed") return !parse_printed(bytes, {3, 5, 7}, Anchor::tail).empty();
    for (const StoredTensor& tensor : tensors_of(parser, Region::of_text(std::move(bytes)))) {
      const InputPointer input = tensor.open();
      const std::uint64_t count = std::min<std::uint64_t>(input->whole().count, 64);
      input->read({.first = input->whole().count - count, .count = count});
    }
    return true;
  } catch (const BadInput&) {
    return false;
  } catch (const CannotRun&) {
    return false;
  }
}

}  // namespace
}  // namespace samebits

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  static const char* const parser = std::getenv("SAMEBITS_PARSER");
  samebits::feed(parser != nullptr ? parser : "", {data, size});
  return 0;
}
