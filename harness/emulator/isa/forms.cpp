#include "harness/emulator/isa/forms.hpp"

#include <utility>

namespace samebits::emulator {
namespace {

std::uint64_t extended(std::uint64_t value, OperandType type) {
  const unsigned spare = 64 - type.bits;
  value <<= spare;
  return type.is_signed ? static_cast<std::uint64_t>(static_cast<std::int64_t>(value) >> spare)
                        : value >> spare;
}

void read_guard(Warp& warp, const Instruction& instruction) {
  const Lanes<std::uint32_t>& truths = warp.narrow[instruction.guard];
  warp.active = 0;
  for (unsigned lane = 0; lane < warp_size; ++lane) warp.active |= (truths[lane] & 1) << lane;
}

}  // namespace

void run_scalar(Warp& warp, const Instruction& instruction) {
  const Form& form = *instruction.form;
  for_each_lane(warp.active, [&](unsigned lane) {
    Operands operands{};
    for (std::size_t i = 1; i < form.types.size(); ++i)
      operands[i - 1] = read_lane(warp, instruction.sources[i - 1], form.types[i], lane);
    write_lane(warp, instruction.result.index, form.types[0], lane, form.scalar(operands));
  });
}

const Forms& all_forms() {
  static const Forms forms = [] {
    Forms table{{"@ read", Form{read_guard, {predicate}, Flow::effect}}};
    for (const auto add :
         {add_integer_forms, add_float_forms, add_conversion_forms, add_transfer_forms,
          add_bit_instructions, add_real_instructions, add_approximations, add_sine_forms,
          add_avx2_forms, add_rounded_conversions, add_atomics, add_collectives}) {
      add(table);
    }
    return table;
  }();
  return forms;
}

Handler guard_reader() {
  static const Handler reader = all_forms().at("@ read").run;
  return reader;
}

Form& define_scalar(Forms& forms, const std::string& opcode, std::vector<OperandType> types,
                    Scalar scalar) {
  return forms
      .try_emplace(opcode, Form{run_scalar, std::move(types), Flow::compute, std::move(scalar)})
      .first->second;
}

std::uint64_t read_lane(const Warp& warp, std::uint32_t index, OperandType type, unsigned lane) {
  return type.bits == 64 ? warp.wide[index][lane] : extended(warp.narrow[index][lane], type);
}

void write_lane(Warp& warp, std::uint32_t index, OperandType type, unsigned lane,
                std::uint64_t value) {
  if (type.bits == 64) {
    warp.wide[index][lane] = value;
  } else {
    warp.narrow[index][lane] = static_cast<std::uint32_t>(extended(value, type));
  }
}

std::uint64_t unspecified_result(const Warp& warp, unsigned lane) {
  if (warp.tolerates_unspecified_results) return ~std::uint64_t{0};
  throw LaneFault{lane, "the result for these operands is unspecified"};
}

}  // namespace samebits::emulator
