#include "harness/emulator/decode/synchronization.hpp"

#include <algorithm>

namespace samebits::emulator {
namespace {

Term literal(std::uint64_t value) { return {Term::Kind::integer, value}; }

/// The terms of the operands from position `first` on. The first `addresses` of those are in
/// brackets, and their offsets are left out.
Terms plain_terms(const Emitter& out, std::size_t first, std::size_t addresses) {
  const std::vector<Operand>& operands = out.statement().operands;
  if (operands.size() < first + addresses) out.refuse("it has the wrong number of operands");
  Terms terms;
  for (std::size_t i = first; i < operands.size(); ++i) {
    if (i < first + addresses && operands[i].kind != Operand::Kind::address)
      out.refuse("expected an address in brackets");
    if (i >= first + addresses &&
        (operands[i].kind != Operand::Kind::single || operands[i].offset != 0))
      out.refuse("expected a register or a literal");
    terms.push_back(operands[i].terms[0]);
  }
  return terms;
}

/// Removes the state space from an opcode whose address is that of an mbarrier.
Space take_mbarrier_space(Opcode& opcode) {
  return opcode.take_modifier({"shared", "shared::cta"}).empty() ? Space::generic : Space::shared;
}

void point_at(Instruction& instruction, Space space, const Operand& address, std::size_t size) {
  instruction.space = space;
  instruction.offset = address.offset;
  instruction.alignment = static_cast<std::uint8_t>(size);
}

/// cp.async [to], [from], size {, size of the source | ignore the source} {, cache policy}
void decode_start_of_copy(Emitter& out, Opcode opcode) {
  const bool has_policy = opcode.has_modifier({"L2::cache_hint"});
  const std::string_view cache = opcode.take_modifier({"ca", "cg"});
  if (cache.empty() || opcode.take_modifier({"shared", "shared::cta"}).empty() ||
      opcode.take_modifier({"global"}).empty())
    out.refuse("it has no exact model of this instruction");
  opcode.take_modifier({"L2::cache_hint", "L2::64B", "L2::128B", "L2::256B"});
  const InstructionDef& def = out.definition(opcode.spelling());

  Terms terms = plain_terms(out, 0, 2);
  if (has_policy) terms.pop_back();
  if (terms.size() != 3 && terms.size() != 4) out.refuse("it has the wrong number of operands");
  const std::uint64_t size = terms[2].kind == Term::Kind::integer ? terms[2].value : 0;
  if (size != 16 && (cache == "cg" || (size != 4 && size != 8)))
    out.refuse("it cannot copy that many bytes");

  Term source = terms[1];
  if (const std::int64_t offset = out.statement().operands[1].offset; offset != 0) {
    source = out.temporary(64);
    out.emit(out.definition("add.u64"), {source},
             {terms[1], literal(static_cast<std::uint64_t>(offset))});
  }
  const bool may_ignore = out.is_predicate(terms.back());
  const Terms sources{terms[0], source, may_ignore ? terms[2] : terms.back(),
                      may_ignore ? terms.back() : literal(0)};
  point_at(out.emit(def, {}, sources), Space::shared, out.statement().operands[0], size);
}

}  // namespace

void decode_copy(Emitter& out) {
  Opcode opcode = *out.statement().opcode;
  if (opcode.has_modifier({"mbarrier"})) {
    const Space space = take_mbarrier_space(opcode);
    Instruction& arrival = out.emit(out.definition(opcode.spelling()), {}, plain_terms(out, 0, 1));
    point_at(arrival, space, out.statement().operands[0], sizeof(std::uint64_t));
  } else if (opcode.text == "cp.async.wait_all") {
    out.emit(out.definition("cp.async.commit_group"), {}, plain_terms(out, 0, 0));
    out.emit(out.definition("cp.async.wait_group"), {}, {literal(0)});
  } else if (opcode.has_modifier({"commit_group", "wait_group"})) {
    out.emit(out.definition(opcode.spelling()), {}, plain_terms(out, 0, 0));
  } else {
    decode_start_of_copy(out, opcode);
  }
}

void decode_mbarrier(Emitter& out) {
  Opcode opcode = *out.statement().opcode;
  const std::size_t first = opcode.writes_first_operand() ? 1 : 0;
  const bool has_address = !opcode.has_modifier({"pending_count"});
  Terms sources = plain_terms(out, first, has_address ? 1 : 0);
  const Terms results = first == 0 ? Terms() : out.statement().operands[0].terms;

  const Space space = take_mbarrier_space(opcode);
  opcode.take_modifier({"relaxed", "acquire", "release", "cta", "cluster"});
  if (opcode.has_modifier({"try_wait"})) {
    std::ranges::replace(opcode.modifiers, std::string_view("try_wait"),
                         std::string_view("test_wait"));
    if (sources.size() == 3) sources.pop_back();  // how long to try
  }
  const InstructionDef& def = out.definition(opcode.spelling());
  if (opcode.has_modifier({"arrive", "arrive_drop"}) && opcode.modifiers.size() == 1 &&
      sources.size() == 1)
    sources.push_back(literal(1));
  Instruction& instruction = out.emit(def, results, sources);
  if (has_address)
    point_at(instruction, space, out.statement().operands[first], sizeof(std::uint64_t));
}

void decode_fence(Emitter& out) { out.emit(out.definition("fence"), {}, {}); }

void decode_poll(Emitter& out) {
  const Statement& statement = out.statement();
  const Opcode& opcode = *statement.opcode;
  if (!opcode.writes_first_operand()) return;
  if (opcode.mnemonic != "atom" && !opcode.has_modifier({"volatile", "relaxed", "acquire"})) return;
  const Term& value = statement.operands[0].terms[0];
  if (value.kind != Term::Kind::reg) return;
  out.emit(out.definition("poll", MicroOp::poll), {}, {statement.operands[1].terms[0], value});
}

}  // namespace samebits::emulator
