// `samebits isa`: compares each instruction of the emulator with a GPU.
#include <algorithm>
#include <iterator>

#include "harness/core/error.hpp"
#include "harness/core/files.hpp"
#include "harness/core/numbers.hpp"
#include "harness/core/output/terminal.hpp"
#include "harness/core/text.hpp"
#include "harness/frontends/cli/commands.hpp"
#include "harness/hardware/probes/matrix_instructions.hpp"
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
  for (const std::string& glob : options.opcodes) {
    if (!names_a_probed_instruction(glob) && !names_a_matrix_instruction(glob))
      throw CannotRun("no instruction matches {}; try a pattern such as 'cvt.*'", quote(glob));
  }
  const auto instructions = probed_instructions(capability, options.opcodes);
  const auto [matrices, unmodelled] = matrix_probes(capability, options.opcodes);
  if (instructions.empty() && matrices.empty()) {
    if (!unmodelled.empty())
      throw CannotRun("no rule is known for {} on this GPU", unmodelled.front());
    throw CannotRun("no instruction matches on this GPU; try a pattern such as 'cvt.*'");
  }
  if (options.write_ptx) {
    write_file(*options.write_ptx,
               probe_ptx(instructions, capability) + matrix_probe_kernel(matrices));
    return {{.json = Json::object({{"instructions", instructions.size() + matrices.size()},
                                   {"unmodelled", Json::list(unmodelled)}})}};
  }

  ProgressBar progress("modules");
  auto found = compare_instructions(device, instructions, capability, progress.callback());
  std::ranges::move(compare_matrix_instructions(device, matrices, capability, progress.callback()),
                    std::back_inserter(found));
  const bool agrees =
      std::ranges::all_of(found, [](const auto& one) { return one.mismatches == 0; });
  return {instructions_report(found, unmodelled, *backend), agrees ? Exit::done : Exit::differs};
}

}  // namespace

void declare_isa(Command& app) {
  auto& options = app.new_options<IsaOptions>();
  Command command(app, "isa", "Compare each instruction of the emulator with a GPU",
                  "isa 'cvt.*' 'fma.*'");
  command.rest("OPCODE", options.opcodes, "Only those that match one of these patterns");
  command.option("--write-ptx", "FILE", options.write_ptx, "Only save the probes, as one module");
  command.runs(isa, options);
}

}  // namespace samebits::cli
