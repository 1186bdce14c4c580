// `samebits isa`: compares each instruction of the emulator with a GPU.
#include <algorithm>

#include "harness/core/error.hpp"
#include "harness/core/files.hpp"
#include "harness/core/numbers.hpp"
#include "harness/core/output/terminal.hpp"
#include "harness/frontends/cli/commands.hpp"
#include "harness/hardware/probes/survey_report.hpp"

namespace samebits::cli {
namespace {

struct IsaOptions {
  Words opcodes;
  Word write_ptx;
};

Result isa(const IsaOptions& options) {
  const std::unique_ptr<Backend> backend = open_backend("cuda");
  Device& device = *backend->device();
  std::string digits = device.info().capability;
  std::erase(digits, '.');
  const auto capability = static_cast<unsigned>(parse_unsigned("the compute capability", digits));
  const auto instructions = probed_instructions(capability, options.opcodes);
  if (instructions.empty())
    throw CannotRun("no instruction matches on this GPU; try a pattern such as 'cvt.*'");
  if (options.write_ptx) {
    write_file(*options.write_ptx, probe_ptx(instructions, capability));
    return {{.json = Json::object({{"instructions", instructions.size()}})}};
  }

  ProgressBar progress("modules");
  const auto found = compare_instructions(device, instructions, capability, progress.callback());
  const bool agrees =
      std::ranges::all_of(found, [](const auto& one) { return one.mismatches == 0; });
  return {instructions_report(found, *backend), agrees ? Exit::done : Exit::differs};
}

}  // namespace

void declare_isa(Command& app) {
  auto& options = app.new_options<IsaOptions>();
  Command command(app, "isa", "Compare each instruction of the emulator with a GPU",
                  "isa 'cvt.*' 'fma.*'");
  command.rest("OPCODE", options.opcodes, "Only those that match one of these patterns");
  command.option("--write-ptx", "FILE", options.write_ptx, "Only save the probes, as one kernel");
  command.runs(isa, options);
}

}  // namespace samebits::cli
