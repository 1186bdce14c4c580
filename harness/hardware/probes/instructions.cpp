#include "harness/hardware/probes/instructions.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "harness/core/format.hpp"
#include "harness/core/interrupt.hpp"
#include "harness/core/text.hpp"

namespace samebits {
namespace {

using emulator::InstructionInfo;
using Column = std::vector<std::uint64_t>;

constexpr std::uint32_t samples = emulator::operand_samples;
constexpr std::uint32_t probe_threads = 256;
constexpr std::size_t opcodes_in_a_module = 64;
constexpr std::array operand_widths{1U, 8U, 16U, 32U, 64U};
constexpr std::size_t max_sources = 4;

/// A column of samples for each width and each source.
Column operand_table() {
  Column table;
  for (const unsigned bits : operand_widths) {
    for (std::size_t source = 0; source < max_sources; ++source) {
      const auto column = emulator::sample_operands(bits, source);
      table.insert(table.end(), column.begin(), column.end());
    }
  }
  return table;
}

std::size_t column_start(unsigned bits, std::size_t source) {
  const auto width =
      static_cast<std::size_t>(std::ranges::find(operand_widths, bits) - operand_widths.begin());
  return ((width * max_sources) + source) * samples;
}

std::string register_name(unsigned bits, std::size_t number) {
  return bits == 1 ? formatted("%p{}", number) : formatted("%b{}_{}", bits, number);
}

/// The newest target that a GPU can load. From 10.0 on, some conversions need the GPU's very own.
unsigned target_for(unsigned capability) {
  for (const unsigned own : {100U, 103U, 110U, 120U, 121U}) {
    if (capability == own) return own;
  }
  for (const unsigned older : {90U, 89U, 86U, 80U}) {
    if (capability >= older) return older;
  }
  return 75;
}

/// PTX that loads one instruction's operands, runs it and stores its result in a zeroed column.
std::string probe_of(const InstructionInfo& instruction, std::size_t position) {
  const std::string& opcode = instruction.opcode;
  const std::string out = formatted("[%out+{}]", position * samples * 8);
  const unsigned bits = instruction.result_bits;
  const std::string result = register_name(bits, max_sources);
  std::string text;
  std::vector<std::string> sources;
  for (std::size_t i = 0; i < instruction.source_bits.size(); ++i) {
    const unsigned width = instruction.source_bits[i];
    const unsigned loaded = width == 1 ? 16 : width;
    text += formatted("ld.global.b{} {}, [%in+{}];\n", loaded, register_name(loaded, i),
                      column_start(width, i) * 8);
    if (width == 1) text += formatted("setp.ne.b16 %p{0}, %b16_{0}, 0;\n", i);
    sources.push_back(register_name(width, i));
  }
  if (instruction.has_member_mask) sources.back() = "-1";
  if (opcode == "lop3.b32") sources.back() = "0xD8";
  if (instruction.is_atomic) {
    text += formatted("st.global.b{} {}, {};\n", bits, out, std::exchange(sources[0], out));
    return text +
           formatted("atom.global{} {}, {};\n", opcode.substr(4), result, join(sources, ", "));
  }
  sources.insert(sources.begin(), result);
  text += formatted("{} {};\n", opcode, join(sources, ", "));
  if (bits == 1)
    return text + formatted("selp.b16 %b16_0, 1, 0, {};\nst.global.b8 {}, %b16_0;\n", result, out);
  return text + formatted("st.global.b{} {}, {};\n", bits, out, result);
}

bool is_nan_result(const InstructionInfo& instruction, std::uint64_t bits) {
  const std::uint64_t magnitude = bits & ~(1ULL << (instruction.result_bits - 1));
  return instruction.infinity != 0 && magnitude > instruction.infinity;
}

Column run_probe(Device& device, const std::string& ptx, const Column& table, std::size_t opcodes) {
  Column results(opcodes * samples);
  const DeviceBuffer out(device, std::as_bytes(std::span(results)));
  const DeviceBuffer in(device, std::as_bytes(std::span(table)));
  std::vector<Bytes> arguments(2);
  append_bits(arguments[0], DType::u64, out.address());
  append_bits(arguments[1], DType::u64, in.address());
  const DeviceModule module(device, {.ptx = ptx});
  device.launch(module.id(), "probe",
                {.grid = {samples / probe_threads},
                 .block = {probe_threads},
                 .tolerates_unspecified_results = true},
                arguments);
  out.download(std::as_writable_bytes(std::span(results)));
  return results;
}

InstructionComparison compared(const InstructionInfo& instruction, const Column& table,
                               const std::uint64_t* device, const std::uint64_t* emulator) {
  const std::uint64_t unspecified = ~0ULL >> (64 - instruction.result_bits);
  InstructionComparison comparison{.opcode = instruction.opcode};
  for (std::size_t i = 0; i < samples; ++i) {
    if (instruction.is_partial && emulator[i] == unspecified) continue;
    ++comparison.compared;
    if (device[i] == emulator[i]) continue;
    if (is_nan_result(instruction, device[i]) && is_nan_result(instruction, emulator[i])) {
      ++comparison.other_nans;
    } else if (++comparison.mismatches <= InstructionComparison::max_disagreements) {
      Column operands;
      for (std::size_t source = 0; source < instruction.source_bits.size(); ++source)
        operands.push_back(table[column_start(instruction.source_bits[source], source) + i]);
      comparison.first_mismatches.push_back({operands, device[i], emulator[i]});
    }
  }
  return comparison;
}

}  // namespace

std::vector<InstructionInfo> probed_instructions(unsigned capability,
                                                 const std::vector<std::string>& globs) {
  std::vector<InstructionInfo> instructions = emulator::self_contained_instructions();
  std::erase_if(instructions, [&](const InstructionInfo& instruction) {
    const auto matches = [name = lowercase(instruction.opcode)](const std::string& glob) {
      return matches_glob(lowercase(glob), name);
    };
    // Only the GPUs of capability 10 reduce floats.
    const bool is_dropped =
        capability / 10 != 10 && matches_glob("redux.*.f32", instruction.opcode);
    return is_dropped || instruction.oldest_gpu > target_for(capability) ||
           (!globs.empty() && std::ranges::none_of(globs, matches));
  });
  return instructions;
}

bool names_a_probed_instruction(const std::string& glob) {
  return std::ranges::any_of(emulator::self_contained_instructions(), [&](const auto& instruction) {
    return matches_glob(lowercase(glob), lowercase(instruction.opcode));
  });
}

std::string probe_header(unsigned capability) {
  const unsigned target = target_for(capability);
  return formatted(".version 9.0\n.target sm_{}{}\n.address_size 64\n", target,
                   target >= 90 ? "a" : "");
}

std::string probe_ptx(ProbedInstructions instructions, unsigned capability) {
  std::string text = formatted(R"({}.visible .entry probe(.param .u64 out, .param .u64 in) {{
.reg .pred %p<5>; .reg .b8 %b8_<5>; .reg .b16 %b16_<5>; .reg .b32 %b32_<5>; .reg .b64 %b64_<5>;
.reg .b64 %out, %in;
ld.param.u64 %out, [out];
ld.param.u64 %in, [in];
mov.u32 %b32_0, %ctaid.x;
mov.u32 %b32_1, %tid.x;
mad.lo.u32 %b32_0, %b32_0, {}, %b32_1;
mad.wide.u32 %out, %b32_0, 8, %out;
mad.wide.u32 %in, %b32_0, 8, %in;
)",
                               probe_header(capability), probe_threads);
  for (std::size_t i = 0; i < instructions.size(); ++i) text += probe_of(instructions[i], i);
  return text + "ret;\n}\n";
}

std::vector<InstructionComparison> compare_instructions(Device& device,
                                                        ProbedInstructions instructions,
                                                        unsigned capability,
                                                        const OnProgress& on_progress) {
  const Column table = operand_table();
  const std::unique_ptr<Device> emulated = open_emulator();
  std::vector<InstructionComparison> comparisons(instructions.size());
  const auto compare_some = [&](std::uint64_t batch, unsigned) {
    throw_if_interrupted();
    const std::size_t first = batch * opcodes_in_a_module;
    const std::span some =
        instructions.subspan(first, std::min(opcodes_in_a_module, instructions.size() - first));
    const std::string ptx = probe_ptx(some, capability);
    const Column got = run_probe(device, ptx, table, some.size());
    const Column wanted = run_probe(*emulated, ptx, table, some.size());
    for (std::size_t i = 0; i < some.size(); ++i)
      comparisons[first + i] = compared(some[i], table, &got[i * samples], &wanted[i * samples]);
  };
  parallel_for(ceil_div(instructions.size(), opcodes_in_a_module), compare_some, on_progress);
  return comparisons;
}

}  // namespace samebits
