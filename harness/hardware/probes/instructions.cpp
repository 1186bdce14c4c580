#include "harness/hardware/probes/instructions.hpp"

#include <algorithm>
#include <cmath>
#include <random>

#include "harness/core/format.hpp"
#include "harness/core/interrupt.hpp"
#include "harness/core/text.hpp"
#include "harness/emulator/emulator.hpp"
#include "harness/emulator/isa/reals.hpp"

namespace samebits {
namespace {

using emulator::Form, emulator::RealType;
using Column = std::vector<std::uint64_t>;

constexpr std::uint32_t samples = 1 << 13;
constexpr std::uint32_t probe_threads = 256;
constexpr std::size_t opcodes_in_a_module = 64;
constexpr std::size_t most_disagreements = 4;
constexpr std::array operand_widths{1U, 8U, 16U, 32U, 64U};
constexpr std::size_t most_sources = 4;

const Form& form_of(const std::string& opcode) { return emulator::all_forms().at(opcode); }

Column edge_values(unsigned bits) {
  const std::uint64_t top = 1ULL << (bits - 1);
  Column values{0,  1,  2,   7,   15,      16,  31,      32,    33,
                63, 64, 255, 256, top - 1, top, top + 1, ~0ULL, ~1ULL};
  for (const RealType& type : {emulator::f16, emulator::bf16, emulator::f32, emulator::f64}) {
    if (type.bits != bits && (type.bits != 16 || bits != 32)) continue;
    Column reals{type.smallest_normal() - 1,
                 type.smallest_normal(),
                 type.rounded(1.0) + 1,
                 type.infinity() - 1,
                 type.infinity(),
                 type.infinity() + 1,
                 type.infinity() + (type.smallest_normal() / 2)};
    if (type.bits == bits) {
      for (const double real :
           {0.5, 1.0, 1.5, 2.5, 127.5, 65520.0, 0x1p31, 0x1p32, 0x1p63, 0x1p64, 0x1p-126})
        reals.push_back(type.rounded(real));
    }
    for (const std::uint64_t real : reals) {
      for (const std::uint64_t value : {real, real | type.sign()})
        values.push_back(type.bits == bits ? value : value << 16 | real);
    }
  }
  return values;
}

/// For each width and each source, a column of samples. The first two sources meet in as many pairs
/// of edge values as fit; the rest mixes those with random bits and reals of a modest size.
Column operand_table() {
  std::mt19937_64 random(
      1);  // NOLINT(cert-msc32-c, cert-msc51-cpp): every run has the same samples
  Column table;
  for (const unsigned bits : operand_widths) {
    const Column edges = edge_values(bits);
    const RealType& real =
        bits == 64 ? emulator::f64 : (bits == 32 ? emulator::f32 : emulator::f16);
    for (std::size_t source = 0; source < most_sources; ++source) {
      for (std::uint64_t i = 0; i < samples; ++i) {
        const std::uint64_t noise = random();
        const std::array choices{
            noise, edges[noise % edges.size()],
            real.rounded(static_cast<double>(static_cast<std::int64_t>(noise)) * 0x1p-57)};
        const bool is_paired = source < 2 && i < edges.size() * edges.size();
        const std::uint64_t value = is_paired
                                        ? edges[source == 0 ? i % edges.size() : i / edges.size()]
                                        : choices[random() % 3];
        table.push_back(value << (64 - bits) >> (64 - bits));
      }
    }
  }
  return table;
}

std::size_t column_start(unsigned bits, std::size_t source) {
  const auto width =
      static_cast<std::size_t>(std::ranges::find(operand_widths, bits) - operand_widths.begin());
  return ((width * most_sources) + source) * samples;
}

bool is_atomic(const std::string& opcode) { return opcode.starts_with("atom."); }

/// An atomic's first source is what its place in memory held.
unsigned source_bits(const std::string& opcode, std::size_t source) {
  return form_of(opcode).types[is_atomic(opcode) ? 0 : source + 1].bits;
}

std::string register_name(unsigned bits, std::size_t number) {
  return bits == 1 ? formatted("%p{}", number) : formatted("%b{}_{}", std::max(bits, 16U), number);
}

/// The result goes to `out`, whose bits are zero beforehand.
std::string probe_of(const std::string& opcode, std::size_t position) {
  const Form& form = form_of(opcode);
  const std::string out = formatted("[%out+{}]", position * samples * 8);
  const unsigned bits = form.types[0].bits;
  const std::string result = register_name(bits, most_sources);
  std::string text;
  std::vector<std::string> sources;
  for (std::size_t i = 0; i + 1 < form.types.size(); ++i) {
    const unsigned width = source_bits(opcode, i);
    text += formatted("ld.global.b{} {}, [%in+{}];\n", std::max(width, 16U),
                      register_name(std::max(width, 16U), i), column_start(width, i) * 8);
    if (width == 1) text += formatted("setp.ne.b16 %p{0}, %b16_{0}, 0;\n", i);
    sources.push_back(register_name(width, i));
  }
  if (form.flow == emulator::Flow::collective) sources.back() = "-1";
  if (opcode == "lop3.b32") sources.back() = "0xD8";
  if (is_atomic(opcode)) {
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

/// Whether the result is a real that is a NaN. Its type is the first that the opcode names.
bool is_nan_result(const std::string& opcode, std::uint64_t bits) {
  for (const std::string_view modifier : split(opcode, '.')) {
    for (const RealType& type : {emulator::f16, emulator::bf16, emulator::f32, emulator::f64}) {
      if (modifier == type.name.substr(1))
        return form_of(opcode).types[0].bits == type.bits && std::isnan(type.value(bits));
    }
    if (modifier.size() <= 3 && modifier.ends_with(std::to_string(form_of(opcode).types[0].bits)))
      break;
  }
  return false;
}

Column run_probe(Device& device, const emulator::Module& module, const Column& table,
                 std::size_t opcodes) {
  Column results(opcodes * samples);
  const DeviceBuffer out(device, std::as_bytes(std::span(results)));
  const DeviceBuffer in(device, std::as_bytes(std::span(table)));
  std::vector<Bytes> arguments(2);
  append_bits(arguments[0], DType::u64, out.address());
  append_bits(arguments[1], DType::u64, in.address());
  device.launch_ptx(module, "probe",
                    {.grid = {samples / probe_threads},
                     .block = {probe_threads},
                     .tolerates_unspecified_results = true},
                    arguments);
  out.download(std::as_writable_bytes(std::span(results)));
  return results;
}

InstructionComparison compared(const std::string& opcode, const Column& table,
                               const std::uint64_t* device, const std::uint64_t* emulator) {
  const Form& form = form_of(opcode);
  const std::uint64_t unspecified = ~0ULL >> (64 - form.types[0].bits);
  InstructionComparison comparison{.opcode = opcode};
  for (std::size_t i = 0; i < samples; ++i) {
    if (form.is_partial && emulator[i] == unspecified) continue;
    ++comparison.compared;
    if (device[i] == emulator[i]) continue;
    if (is_nan_result(opcode, device[i]) && is_nan_result(opcode, emulator[i])) {
      ++comparison.other_nans;
    } else if (++comparison.mismatches <= most_disagreements) {
      Column operands;
      for (std::size_t source = 0; source + 1 < form.types.size(); ++source)
        operands.push_back(table[column_start(source_bits(opcode, source), source) + i]);
      comparison.first_mismatches.push_back({operands, device[i], emulator[i]});
    }
  }
  return comparison;
}

}  // namespace

std::vector<std::string> probed_opcodes(unsigned capability,
                                        const std::vector<std::string>& globs) {
  std::vector<std::string> opcodes;
  for (const auto& [opcode, form] : emulator::all_forms()) {
    const std::string_view mnemonic = split(opcode, '.')[0];
    // These depend on addresses, or on the carry flag.
    constexpr std::array<std::string_view, 7> left_out{"ld",   "st",   "cvta", "isspacep",
                                                       "addc", "subc", "madc"};
    if (opcode.find(' ') != std::string::npos || std::ranges::count(left_out, mnemonic) > 0)
      continue;
    const auto matches = [name = lowercase(opcode)](const std::string& glob) {
      return matches_glob(lowercase(glob), name);
    };
    if (form.oldest_gpu <= capability && (globs.empty() || std::ranges::any_of(globs, matches)))
      opcodes.push_back(opcode);
  }
  return opcodes;
}

std::string probe_ptx(std::span<const std::string> opcodes, unsigned capability) {
  std::string text = formatted(R"(.version 7.8
.target sm_{}
.address_size 64
.visible .entry probe(.param .u64 out, .param .u64 in) {{
.reg .pred %p<5>; .reg .b16 %b16_<5>; .reg .b32 %b32_<5>; .reg .b64 %b64_<5>; .reg .b64 %out, %in;
ld.param.u64 %out, [out];
ld.param.u64 %in, [in];
mov.u32 %b32_0, %ctaid.x;
mov.u32 %b32_1, %tid.x;
mad.lo.u32 %b32_0, %b32_0, {}, %b32_1;
mad.wide.u32 %out, %b32_0, 8, %out;
mad.wide.u32 %in, %b32_0, 8, %in;
)",
                               capability >= 90 ? 90 : (capability >= 80 ? 80 : 75), probe_threads);
  for (std::size_t i = 0; i < opcodes.size(); ++i) text += probe_of(opcodes[i], i);
  return text + "ret;\n}\n";
}

std::vector<InstructionComparison> compare_instructions(Device& device,
                                                        std::span<const std::string> opcodes,
                                                        unsigned capability,
                                                        const OnProgress& on_progress) {
  const Column table = operand_table();
  const std::unique_ptr<Device> emulated = open_emulator();
  std::vector<InstructionComparison> comparisons(opcodes.size());
  const auto compare_some = [&](std::uint64_t batch, unsigned) {
    throw_if_interrupted();
    const std::size_t first = batch * opcodes_in_a_module;
    const std::span some =
        opcodes.subspan(first, std::min(opcodes_in_a_module, opcodes.size() - first));
    const emulator::Module module(probe_ptx(some, capability));
    const Column got = run_probe(device, module, table, some.size());
    const Column wanted = run_probe(*emulated, module, table, some.size());
    for (std::size_t i = 0; i < some.size(); ++i)
      comparisons[first + i] = compared(some[i], table, &got[i * samples], &wanted[i * samples]);
  };
  parallel_for(ceil_div(opcodes.size(), opcodes_in_a_module), compare_some, on_progress);
  return comparisons;
}

}  // namespace samebits
