#include "harness/emulator/decode/emitter.hpp"

#include <algorithm>

#include "harness/core/error.hpp"
#include "harness/core/text.hpp"
#include "harness/emulator/isa/reals.hpp"
#include "harness/emulator/ptx/names.hpp"

namespace samebits::emulator {
namespace {

constexpr std::uint64_t register_poison = 0x0101010101010101 * static_cast<std::uint64_t>(poison);

constexpr std::array<std::string_view, 5> special_names{"%tid", "%ntid", "%ctaid", "%nctaid",
                                                        "%dynamic_smem_size"};

/// The special registers that depend on the lane alone.
std::optional<std::uint32_t> lane_constant(std::string_view name, unsigned lane) {
  const LaneMask own = 1U << lane;
  if (name == "WARP_SZ") return warp_size;
  if (name == "%laneid") return lane;
  if (name == "%lanemask_eq") return own;
  if (name == "%lanemask_lt") return own - 1;
  if (name == "%lanemask_le") return own | (own - 1);
  if (name == "%lanemask_ge") return ~(own - 1);
  if (name == "%lanemask_gt") return ~(own | (own - 1));
  return std::nullopt;
}

std::string_view why_unmodelled(const Statement& statement) {
  if (statement.is_one_of({"mma", "wmma", "wgmma", "ldmatrix", "stmatrix", "movmatrix", "tcgen05"}))
    return "tensor-core instructions have no exact model";
  if (statement.is_one_of({"tex", "tld4", "txq", "suld", "sust", "sured", "suq"}))
    return "texture and surface instructions have no exact model";
  if (statement.mnemonic() == "rsqrt")
    return "it is approximate, and has no exact model; in place of rsqrtf(x), 1 / sqrtf(x) has one";
  if (statement.opcode.find(".approx") != std::string::npos ||
      statement.opcode.starts_with("div.full"))
    return "it is approximate, and has no exact model";
  return "it has no exact model of this instruction";
}

}  // namespace

Emitter::Emitter(Program& program)
    : program_(program), entry_(program.entry), slots_(entry_.register_bits.size()) {}

void Emitter::refuse(std::string_view problem) const {
  throw NotModelled("the emulator cannot run {} (kernel {}, {}): {}", quote(statement().opcode),
                    quote(readable_name(entry_.name)), statement().place(), problem);
}

const Form& Emitter::form(std::string_view opcode) const {
  const auto found = all_forms().find(opcode);
  if (found == all_forms().end()) refuse(why_unmodelled(statement()));
  return found->second;
}

void Emitter::begin(std::size_t index) {
  index_ = index;
  saved_guard_.reset();
  const std::optional<Term>& guard = statement().guard;
  if (!guard || statement().operands.empty()) return;
  const auto is_guard = [&](const Term& term) {
    return term.kind == guard->kind && term.value == guard->value;
  };
  if (std::ranges::none_of(statement().operands[0].terms, is_guard)) return;
  // It overwrites its own guard, which each of its instructions must still see.
  const Slot copy = allocate(false, register_poison);
  move("mov.pred", copy, slot_of(*guard, 1));
  program_.code.back().guarded = false;
  saved_guard_ = copy;
}

Term Emitter::temporary(unsigned bits) {
  entry_.register_bits.push_back(bits);
  slots_.emplace_back();
  return {Term::Kind::reg, slots_.size() - 1};
}

Slot Emitter::allocate(bool wide, std::uint64_t value) {
  Registers& registers = program_.initial_registers;
  if (registers.narrow.size() + registers.wide.size() > 2 * most_registers)
    refuse("the kernel has too many registers and literals");
  if (wide) {
    registers.wide.emplace_back().fill(value);
    return {static_cast<std::uint32_t>(registers.wide.size() - 1), true};
  }
  registers.narrow.emplace_back().fill(static_cast<std::uint32_t>(value));
  return {static_cast<std::uint32_t>(registers.narrow.size() - 1), false};
}

Slot Emitter::constant(std::uint64_t value, bool wide) {
  const auto [found, is_new] = constants_.try_emplace({value, wide});
  if (is_new) found->second = allocate(wide, value);
  return found->second;
}

std::optional<Slot> Emitter::special(const std::string& name) {
  if (const auto known = specials_.find(name); known != specials_.end()) return known->second;
  if (lane_constant(name, 0)) {
    const Slot slot = allocate(false, 0);
    for (unsigned lane = 0; lane < warp_size; ++lane)
      program_.initial_registers.narrow[slot.index][lane] = lane_constant(name, lane).value_or(0);
    return specials_[name] = slot;
  }
  const std::vector<std::string_view> parts = split(name, '.');
  const auto* const which = std::ranges::find(special_names, parts[0]);
  const std::size_t axis = std::string_view("xyz").find(parts.size() == 2 ? parts[1] : "x");
  if (which == special_names.end() || axis > 2) return std::nullopt;
  const Slot slot = allocate(false, 0);
  program_.specials.push_back({static_cast<Special>(which - special_names.begin()),
                               static_cast<unsigned>(axis), slot.index});
  return specials_[name] = slot;
}

Slot Emitter::named(const std::string& name, bool wide) {
  if (const std::optional<Slot> slot = special(name)) return *slot;
  const auto position_in = [&](const std::vector<Variable>& variables) -> std::size_t {
    return std::ranges::find(variables, name, &Variable::name) - variables.begin();
  };
  if (const std::size_t at = position_in(entry_.parameters); at < entry_.parameters.size())
    return constant(base_address(Space::param, at), wide);
  // The dynamic ones all begin at the same address, after the others.
  if (const std::size_t at = position_in(entry_.shared); at < entry_.shared.size())
    return constant(
        base_address(Space::shared, entry_.shared[at].is_dynamic ? entry_.shared.size() : at),
        wide);
  if (const std::size_t at = position_in(entry_.globals); at < entry_.globals.size() && wide)
    return constant(base_address(Space::global, first_table_region + at), true);
  refuse("it does not model the operand " + quote(name) +
         (name.starts_with('%') ? ""
                                : ", which may be a function, or a variable that holds addresses"));
}

Slot Emitter::slot_of(const Term& term, unsigned bits) {
  switch (term.kind) {
    case Term::Kind::reg: {
      std::optional<Slot>& slot = slots_[term.value];
      if (!slot)
        slot = program_.variables.emplace_back(
            allocate(entry_.register_bits[term.value] == 64, register_poison));
      return *slot;
    }
    case Term::Kind::local:
      return constant(base_address(Space::local, term.value), bits == 64);
    case Term::Kind::name:
      return named(term.name, bits == 64);
    case Term::Kind::integer:
      return constant(bits == 1 && term.value != 0 ? 1 : term.value, bits == 64);
    default:
      if (bits < 32) refuse("the literal " + quote(term.name) + " has another width");
      const RealType& written = term.kind == Term::Kind::f32 ? f32 : f64;
      const RealType& wanted = bits == 32 ? f32 : f64;
      return constant(written.bits == bits ? term.value : wanted.rounded(written.value(term.value)),
                      bits == 64);
  }
}

Instruction& Emitter::emit(Flow flow) {
  Instruction instruction{.flow = flow, .statement = static_cast<std::uint32_t>(index_)};
  if (const std::optional<Term>& guard = statement().guard) {
    if (guard->kind != Term::Kind::reg || entry_.register_bits[guard->value] != 1)
      refuse("its guard is not a predicate");
    instruction.guarded = true;
    instruction.guard_negated = guard->negated;
    instruction.guard = saved_guard_ ? saved_guard_->index : slot_of(*guard, 1).index;
  }
  return program_.code.emplace_back(instruction);
}

Instruction& Emitter::emit(const Form& form) {
  Instruction& instruction = emit(form.flow);
  instruction.run = form.run;
  instruction.form = &form;
  return instruction;
}

void Emitter::move(std::string_view opcode, Slot to, Slot from) {
  Instruction& instruction = emit(form(opcode));
  instruction.result = to;
  instruction.sources[0] = from.index;
}

std::uint32_t Emitter::source(const Term& term, unsigned bits) {
  const Slot slot = slot_of(term, bits);
  if (term.negated && (bits != 1 || slot.wide)) refuse("only a predicate can be negated");
  if (slot.wide == (bits == 64) && !term.negated) return slot.index;
  const Slot adapted = allocate(bits == 64, register_poison);
  const char* const resize = slot.wide ? "cvt.u32.u64" : "cvt.u64.u32";
  move(term.negated ? "not.pred" : resize, adapted, slot);
  return adapted.index;
}

void Emitter::set_result(const Term& term, OperandType type) {
  if (term.kind == Term::Kind::name && term.name == "_") {
    program_.code.back().result = allocate(type.bits == 64, register_poison);
    return;
  }
  if (term.kind != Term::Kind::reg || entry_.register_bits[term.value] < type.bits ||
      entry_.register_bits[term.value] > 64) {
    refuse(quote(term.name) + " is not a register that can hold the result");
  }
  const Slot slot = slot_of(term, type.bits);
  if (slot.wide == (type.bits == 64)) {
    program_.code.back().result = slot;
    return;
  }
  const Slot narrow = allocate(false, register_poison);
  program_.code.back().result = narrow;
  move(type.is_signed ? "cvt.s64.s32" : "cvt.u64.u32", slot, narrow);
}

void Emitter::compute(const Form& form, const Term& result, std::span<const Term> terms) {
  if (terms.size() + 1 != form.types.size()) refuse("it has the wrong number of operands");
  std::array<std::uint32_t, 4> sources{};
  for (std::size_t i = 0; i < terms.size(); ++i)
    sources.at(i) = source(terms[i], form.types[i + 1].bits);
  if (form.flow == Flow::collective) sources[3] = sources.at(terms.size() - 1);
  emit(form).sources = sources;
  set_result(result, form.types[0]);
}

}  // namespace samebits::emulator
