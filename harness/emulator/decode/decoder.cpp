// Lowers statements to instructions. One statement becomes several when it has several results,
// or when a register is wider than the type that the opcode names.
#include <algorithm>
#include <ranges>
#include <span>

#include "harness/core/format.hpp"
#include "harness/core/text.hpp"
#include "harness/emulator/decode/emitter.hpp"

namespace samebits::emulator {
namespace {

using Modifiers = std::vector<std::string_view>;

bool is_among(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::count(words, word) > 0;
}

/// Removes the modifiers that are among `words`, and returns the last of them.
std::string_view extract(Modifiers& modifiers, std::initializer_list<std::string_view> words) {
  std::string_view found;
  std::erase_if(modifiers, [&](std::string_view modifier) {
    if (is_among(modifier, words)) found = modifier;
    return is_among(modifier, words);
  });
  return found;
}

Term integer_term(std::uint64_t value) { return {Term::Kind::integer, value}; }

class Decoder {
 public:
  explicit Decoder(Program& program) : program_(program), out_(program) {}

  void run() {
    std::vector<Instruction>& code = program_.code;
    std::vector<std::int64_t> starts;
    for (std::size_t index = 0; index < program_.entry.statements.size(); ++index) {
      starts.push_back(std::ssize(code));
      out_.begin(index);
      decode_statement();
    }
    starts.push_back(std::ssize(code));
    code.emplace_back().flow = Flow::exit;

    std::uint16_t straight_run = 0;
    for (Instruction& instruction : std::views::reverse(code)) {
      if (instruction.flow == Flow::branch)
        instruction.offset = starts[static_cast<std::size_t>(instruction.offset)];
      const bool is_plain = instruction.flow <= Flow::effect && !instruction.guarded;
      // A run that wraps around to 0 only ends early.
      instruction.straight_run = straight_run =
          is_plain ? static_cast<std::uint16_t>(straight_run + 1) : 0;
    }
  }

 private:
  [[nodiscard]] const Statement& statement() const { return out_.statement(); }

  [[nodiscard]] const std::vector<Operand>& operands(std::size_t expected) const {
    if (statement().operands.size() != expected)
      out_.refuse("expected " + counted(expected, "operand"));
    return statement().operands;
  }

  /// With the offset of `variable+4` added.
  Term single(const Operand& operand) {
    if (operand.kind != Operand::Kind::single) out_.refuse("expected a register or a literal");
    if (operand.offset == 0) return operand.terms[0];
    Term sum = out_.temporary(64);
    compute("add.u64", sum,
            {operand.terms[0], integer_term(static_cast<std::uint64_t>(operand.offset))});
    return sum;
  }

  std::vector<Term> singles(std::span<const Operand> operands) {
    std::vector<Term> terms;
    for (const Operand& operand : operands) terms.push_back(single(operand));
    return terms;
  }

  void compute(const std::string& opcode, const Term& result, const std::vector<Term>& terms) {
    out_.compute(out_.form(opcode), result, terms);
  }

  void decode_statement() {
    const std::string_view name = statement().mnemonic();
    if (statement().is_one_of({"ret", "exit"})) {
      out_.emit(Flow::exit);
    } else if (name == "bra") {
      branch(single(operands(1)[0]));
    } else if (name == "brx") {
      decode_indexed_branch();
    } else if (statement().is_one_of({"bar", "barrier"})) {
      decode_barrier();
    } else if (statement().is_one_of({"ld", "ldu", "st", "atom", "red"})) {
      decode_access();
    } else if (statement().is_one_of({"trap", "brkpt"})) {
      out_.emit(Flow::effect).run = [](Warp& warp, const Instruction&) {
        throw LaneFault{static_cast<unsigned>(std::countr_zero(warp.active)),
                        "it trapped, or an assertion failed"};
      };
    } else if (!statement().is_one_of({"membar", "fence", "nanosleep", "prefetch", "prefetchu"})) {
      decode_computation();  // those five change nothing here: memory has one order and no cache
    }
  }

  Instruction& branch(const Term& target) {
    const auto label = program_.entry.labels.find(target.name);
    if (label == program_.entry.labels.end()) out_.refuse("its label is not defined");
    Instruction& instruction = out_.emit(Flow::branch);
    instruction.offset = static_cast<std::int64_t>(label->second);
    return instruction;
  }

  void decode_indexed_branch() {
    if (statement().guard) out_.refuse("it does not model a guard here");
    const Term index = single(operands(2)[0]);
    const Term is_chosen = out_.temporary(1);
    const std::uint32_t guard = out_.source(is_chosen, 1);
    std::uint64_t position = 0;
    for (const Term& target : operands(2)[1].terms) {
      compute("setp.eq.u32", is_chosen, {index, integer_term(position++)});
      Instruction& instruction = branch(target);
      instruction.guarded = true;
      instruction.guard = guard;
    }
  }

  void decode_barrier() {
    Modifiers modifiers = split(statement().opcode, '.');
    extract(modifiers, {"cta", "aligned"});
    modifiers[0] = "bar";
    const std::string opcode = join(modifiers, ".");
    if (opcode == "bar.warp.sync") {
      compute(opcode + " wait", out_.temporary(32), singles(operands(1)));
      return;
    }
    const Form* const result = opcode == "bar.sync" ? nullptr : &out_.form(opcode + " result");
    const std::vector<Term> terms = singles(statement().operands);
    const std::size_t which = result != nullptr ? 1 : 0;
    if (terms.size() != (2 * which) + 1 || terms[which].kind != Term::Kind::integer ||
        terms[which].value != 0)
      out_.refuse("it models only barrier 0, for a whole block");
    if (result != nullptr) {
      const std::uint32_t vote = out_.source(terms[2], 1);
      out_.emit(out_.form("bar.red vote")).sources[0] = vote;
    }
    out_.emit(Flow::barrier);
    program_.has_barrier = true;
    if (result != nullptr) out_.compute(*result, terms[0], {});
  }

  void decode_computation() {
    Modifiers modifiers = split(statement().opcode, '.');
    const bool is_comparison = modifiers[0] == "setp";
    const std::string_view combination =
        is_comparison ? extract(modifiers, {"and", "or", "xor"}) : "";
    const std::string opcode = join(modifiers, ".");
    const Form& whole = out_.form(opcode);
    const std::vector<Operand>& all = statement().operands;
    if (all.empty()) out_.refuse("it has no operands");
    const Operand& result = all[0];
    if (all.size() == 2 && all[1].kind == Operand::Kind::vector) {
      compute(formatted("{} pack {}", opcode, all[1].terms.size()), single(result), all[1].terms);
      return;
    }

    std::vector<Term> terms = singles(std::span(all).subspan(1));
    const bool has_two = result.kind == Operand::Kind::with_predicate && result.terms.size() == 2;
    if (is_comparison && (has_two || !combination.empty())) {
      decode_comparison(opcode, combination, has_two ? result.terms : std::vector{single(result)},
                        terms);
    } else if (result.kind == Operand::Kind::vector) {
      for (std::size_t i = 0; i < result.terms.size(); ++i)
        compute(formatted("{} part {} of {}", opcode, i, result.terms.size()), result.terms[i],
                terms);
    } else if (has_two) {
      compute(opcode + " second", result.terms[1], terms);
      out_.compute(whole, result.terms[0], terms);
    } else {
      out_.compute(whole, single(result), terms);
    }
  }

  /// A second result is that of the upper half of a pair, or else the negation of the first.
  void decode_comparison(const std::string& opcode, std::string_view combination,
                         const std::vector<Term>& results, std::vector<Term> terms) {
    if (terms.size() != (combination.empty() ? 2 : 3))
      out_.refuse("it has the wrong number of operands");
    const Term other = out_.temporary(1);
    compute("mov.pred", other, {combination.empty() ? integer_term(1) : terms[2]});
    terms.resize(2);
    std::array truths{out_.temporary(1), out_.temporary(1)};
    compute(opcode, truths[0], terms);
    if (opcode.ends_with("x2")) {
      compute(opcode + " second", truths[1], terms);
    } else {
      compute("not.pred", truths[1], {truths[0]});
    }
    for (std::size_t i = 0; i < results.size(); ++i)
      compute(formatted("{}.pred", combination.empty() ? "and" : combination), results[i],
              {truths.at(i), other});
  }

  /// Leaves the operation and the type among the modifiers.
  Space take_space(Modifiers& modifiers, const Term& base) {
    if (!extract(modifiers, {"volatile", "relaxed", "acquire", "release", "acq_rel"}).empty())
      program_.communicates = true;
    extract(modifiers,
            {"weak", "cta", "gpu", "sys", "nc", "ca", "cg", "cs", "lu", "cv", "wb", "wt"});
    std::erase_if(modifiers, [](std::string_view hint) {
      return hint.starts_with("L1::") || hint.starts_with("L2::");
    });
    const std::string_view space =
        extract(modifiers, {"global", "const", "shared", "shared::cta", "local", "param",
                            "param::entry", "param::func"});
    // A call's arguments live in each thread's local memory.
    if (space == "local" || base.kind == Term::Kind::local) return Space::local;
    if (space.starts_with("shared")) return Space::shared;
    if (space.starts_with("param")) return Space::param;
    return space.empty() ? Space::generic : Space::global;
  }

  void decode_access() {
    Modifiers modifiers = split(statement().opcode, '.');
    const bool has_result = modifiers[0] != "st" && modifiers[0] != "red";
    const std::vector<Operand>& all = statement().operands;
    if (all.size() < 2 || all[has_result ? 1 : 0].kind != Operand::Kind::address)
      out_.refuse("expected an address in brackets");
    const Operand& address = all[has_result ? 1 : 0];
    const Space space = take_space(modifiers, address.terms[0]);
    if (modifiers[0] == "ldu") modifiers[0] = "ld";
    if (modifiers[0] == "red") modifiers[0] = "atom";
    if (space == Space::param && modifiers[0] != "ld")
      out_.refuse("a kernel's parameters are read-only");
    if (modifiers[0] == "atom") {
      decode_atomic(out_.form(join(modifiers, ".")), space, has_result);
      return;
    }
    const std::string_view vector = extract(modifiers, {"v2", "v4", "v8"});
    const std::vector<Term>& values = operands(2)[has_result ? 0 : 1].terms;
    const std::size_t count = vector.empty() ? 1 : static_cast<std::size_t>(vector[1] - '0');
    if (values.size() != count) out_.refuse("expected " + counted(count, "value"));
    decode_transfer(out_.form(join(modifiers, ".")), space, address, values);
  }

  void decode_transfer(const Form& form, Space space, const Operand& address,
                       const std::vector<Term>& values) {
    const bool is_load = form.flow == Flow::compute;
    Term base = address.terms[0];
    const auto is_base = [&](const Term& value) {
      return value.kind == base.kind && value.value == base.value;
    };
    if (is_load && values.size() > 1 && std::ranges::any_of(values, is_base)) {
      base = out_.temporary(64);  // an early element would overwrite the address
      compute("mov.b64", base, address.terms);
    }
    const std::uint32_t bases = out_.source(base, 64);
    const OperandType type = form.types[0];
    const std::size_t size = type.bits / 8;
    for (std::size_t i = 0; i < values.size(); ++i) {
      const std::uint32_t stored = is_load ? 0 : out_.source(values[i], type.bits);
      Instruction& instruction = out_.emit(form);
      instruction.space = space;
      instruction.sources = {bases, stored};
      instruction.offset =
          static_cast<std::int64_t>(static_cast<std::uint64_t>(address.offset) + (i * size));
      instruction.alignment = static_cast<std::uint8_t>(i == 0 ? values.size() * size : size);
      if (is_load) out_.set_result(values[i], type);
    }
  }

  void decode_atomic(const Form& form, Space space, bool has_result) {
    const std::span<const Operand> all = operands(form.types.size() - (has_result ? 0 : 1));
    const Operand& address = all[has_result ? 1 : 0];
    const OperandType type = form.types[0];
    std::array<std::uint32_t, 4> sources{out_.source(address.terms[0], 64)};
    std::size_t next = 1;
    for (const Term& term : singles(all.subspan(has_result ? 2 : 1)))
      sources.at(next++) = out_.source(term, type.bits);
    const Term result = has_result ? single(all[0]) : out_.temporary(type.bits);

    Instruction& instruction = out_.emit(form);
    instruction.space = space;
    instruction.sources = sources;
    instruction.offset = address.offset;
    instruction.alignment = static_cast<std::uint8_t>(type.bits / 8);
    out_.set_result(result, type);
    program_.communicates = true;
  }

  Program& program_;
  Emitter out_;
};

}  // namespace

Program decode(Entry entry) {
  Program program;
  program.entry = std::move(entry);
  Decoder(program).run();
  return program;
}

}  // namespace samebits::emulator
