// What `samebits isa` and the tests need to try instructions one by one: a list, and operands.
#include <algorithm>
#include <random>

#include "harness/emulator/emulator.hpp"
#include "harness/emulator/isa/floats.hpp"
#include "harness/emulator/ptx/opcode.hpp"

namespace samebits::emulator {
namespace {

using Column = std::vector<std::uint64_t>;

constexpr std::array operand_widths{1U, 8U, 16U, 32U, 64U};
constexpr std::size_t sampled_sources = Operands().size();

Column edge_values(unsigned bits) {
  const std::uint64_t top = 1ULL << (bits - 1);
  Column values{0,  1,  2,   7,   15,      16,  31,      32,    33,
                63, 64, 255, 256, top - 1, top, top + 1, ~0ULL, ~1ULL};
  for (const FloatType& type : float_types) {
    if (type.bits != bits && (type.bits != 16 || bits != 32)) continue;
    Column floats{type.smallest_normal() - 1,
                  type.smallest_normal(),
                  type.rounded(1.0) + 1,
                  type.infinity() - 1,
                  type.infinity(),
                  type.infinity() + 1,
                  type.infinity() + (type.smallest_normal() / 2)};
    if (type.bits == bits) {
      for (const double floating :
           {0.5, 1.0, 1.5, 2.5, 127.5, 65520.0, 0x1p31, 0x1p32, 0x1p63, 0x1p64, 0x1p-126})
        floats.push_back(type.rounded(floating));
    }
    for (const std::uint64_t floating : floats) {
      for (const std::uint64_t value : {floating, floating | type.sign()})
        values.push_back(type.bits == bits ? value : value << 16 | floating);
    }
  }
  return values;
}

/// A column of samples for each width and each source.
Column operand_table() {
  std::mt19937_64 random(1);  // every run has the same samples
  Column table;
  for (const unsigned bits : operand_widths) {
    const Column edges = edge_values(bits);
    const FloatType& floating = bits == 64 ? f64 : (bits == 32 ? f32 : f16);
    for (std::size_t source = 0; source < sampled_sources; ++source) {
      for (std::uint64_t i = 0; i < operand_samples; ++i) {
        const std::uint64_t noise = random();
        const std::array choices{
            noise, edges[noise % edges.size()],
            floating.rounded(static_cast<double>(static_cast<std::int64_t>(noise)) * 0x1p-57)};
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

/// The first type that an opcode names is that of its result, unless the result has another width.
std::uint64_t infinity_of_result(const Opcode& opcode, unsigned result_bits) {
  for (const FloatType& type : float_types) {
    if (type.bits == result_bits && !opcode.types.empty() && opcode.types[0] == type.name.substr(1))
      return type.infinity();
  }
  return 0;
}

}  // namespace

std::vector<InstructionInfo> self_contained_instructions() {
  std::vector<InstructionInfo> list;
  for (const auto& [key, def] : instruction_set().all()) {
    const Opcode opcode(key.first);
    const bool is_atomic = opcode.row->effect == Effect::atomic;
    if (key.second != MicroOp::whole || def.results.size() != 1 ||
        (opcode.row->effect != Effect::none && !is_atomic))
      continue;
    InstructionInfo info{.opcode = key.first,
                         .oldest_gpu = std::max(def.oldest_gpu, opcode.row->oldest_gpu),
                         .result_bits = def.results[0].bits,
                         .infinity = infinity_of_result(opcode, def.results[0].bits),
                         .is_atomic = is_atomic,
                         .has_member_mask = def.flow == Flow::collective,
                         .is_partial = def.is_specified != nullptr};
    for (const OperandType source : def.sources)
      info.source_bits.push_back(is_atomic ? info.result_bits : source.bits);
    list.push_back(std::move(info));
  }
  return list;
}

std::span<const std::uint64_t, operand_samples> sample_operands(unsigned bits, std::size_t source) {
  static const Column table = operand_table();
  const auto width =
      static_cast<std::size_t>(std::ranges::find(operand_widths, bits) - operand_widths.begin());
  return std::span<const std::uint64_t, operand_samples>(
      &table.at(((width * sampled_sources) + source) * operand_samples), operand_samples);
}

}  // namespace samebits::emulator
