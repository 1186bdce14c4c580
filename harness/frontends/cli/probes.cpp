// sfu and isa, which hold the models of instructions to a GPU.
#include <algorithm>

#include "harness/core/error.hpp"
#include "harness/core/files.hpp"
#include "harness/core/numbers.hpp"
#include "harness/core/output/terminal.hpp"
#include "harness/frontends/cli/commands.hpp"
#include "harness/hardware/probes/survey_report.hpp"

namespace samebits::cli {

Result sfu(const SfuOptions& options) {
  constexpr std::uint64_t longest_stride = 1 << 24;  // a longer one could miss the model altogether
  const auto stride =
      static_cast<std::uint32_t>(parse_count("--stride", options.stride, longest_stride));

  const std::unique_ptr<Backend> backend = open_backend("cuda");
  ProgressBar progress("inputs");
  const auto surveys = survey_special_functions(*backend->device(), stride, progress.callback());
  const bool agrees =
      std::ranges::all_of(surveys, [](const auto& survey) { return survey.mismatches == 0; });
  return {survey_report(surveys, stride, *backend), agrees ? Exit::done : Exit::differs};
}

Result isa(const IsaOptions& options) {
  const std::unique_ptr<Backend> backend = open_backend("cuda");
  Device& device = *backend->device();
  std::string digits = device.info().capability;
  std::erase(digits, '.');
  const auto capability = static_cast<unsigned>(parse_unsigned("the compute capability", digits));
  const std::vector<std::string> opcodes = probed_opcodes(capability, options.opcodes);
  if (opcodes.empty())
    throw CannotRun("no instruction matches on this GPU; try a pattern such as 'cvt.*'");
  if (options.write_ptx) {
    write_file(*options.write_ptx, probe_ptx(opcodes, capability));
    return {{.json = Json::object({{"instructions", opcodes.size()}})}};
  }

  ProgressBar progress("modules");
  const auto found = compare_instructions(device, opcodes, capability, progress.callback());
  const bool agrees =
      std::ranges::all_of(found, [](const auto& one) { return one.mismatches == 0; });
  return {instructions_report(found, *backend), agrees ? Exit::done : Exit::differs};
}

}  // namespace samebits::cli
