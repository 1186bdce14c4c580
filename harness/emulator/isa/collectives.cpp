// Instructions in which the lanes of a warp, or the threads of a block, see each other's values.
#include <algorithm>
#include <bit>

#include "harness/emulator/isa/forms.hpp"

namespace samebits::emulator {
namespace {

constexpr OperandType word{32};

enum class Shuffle { up, down, butterfly, index };

/// The lane to read, or -1 if it is out of range. `control` packs a segment mask over a clamp.
int shuffle_source(Shuffle mode, unsigned own_lane, std::uint32_t operand, std::uint32_t control) {
  const auto lane = static_cast<int>(own_lane);
  const auto b = static_cast<int>(operand % warp_size);
  const auto segment = static_cast<int>((control >> 8) % warp_size);
  const int bound = (lane & segment) | (static_cast<int>(control % warp_size) & ~segment);
  if (mode == Shuffle::up) return lane - b >= bound ? lane - b : -1;

  int source = (lane & segment) | (b & ~segment);
  if (mode == Shuffle::down) source = lane + b;
  if (mode == Shuffle::butterfly) source = lane ^ b;
  return source <= bound ? source : -1;
}

/// Gives the value, or with `InRange` the predicate that says whether the source was in range.
/// Reductions over part of a warp read lanes that take no part, and ignore the garbage.
template <Shuffle Mode, bool InRange>
void shuffle(Warp& warp, const Instruction& instruction) {
  const Lanes<std::uint32_t> values = warp.narrow[instruction.sources[0]];
  for_each_lane(warp.active, [&](unsigned lane) {
    const int source = shuffle_source(Mode, lane, warp.narrow[instruction.sources[1]][lane],
                                      warp.narrow[instruction.sources[2]][lane]);
    const unsigned from = source < 0 ? lane : static_cast<unsigned>(source);
    const std::uint32_t value = (warp.active >> from) % 2 == 1 ? values[from] : warp.garbage;
    warp.narrow[instruction.result.index][lane] = InRange ? std::uint32_t{source >= 0} : value;
  });
}

template <Shuffle Mode>
void add_shuffle(Forms& forms, const std::string& mode) {
  const std::string opcode = "shfl.sync." + mode + ".b32";
  forms.emplace(opcode,
                Form{shuffle<Mode, false>, {word, word, word, word, word}, Flow::collective});
  forms.emplace(opcode + " second",
                Form{shuffle<Mode, true>, {predicate, word, word, word, word}, Flow::collective});
}

/// Folds the members' values, from the first to the last. The form's scalar is given the result so
/// far, a member's value, the lane's own value and the member's bit.
template <std::uint64_t Start>
void fold_members(Warp& warp, const Instruction& instruction) {
  const Form& form = *instruction.form;
  Lanes<std::uint64_t> results{};
  const auto value = [&](unsigned lane) {
    return read_lane(warp, instruction.sources[0], form.types[1], lane);
  };
  for_each_lane(warp.active, [&](unsigned lane) {
    results[lane] = Start;
    for_each_lane(warp.active & warp.narrow[instruction.sources[3]][lane], [&](unsigned member) {
      results[lane] = form.scalar({results[lane], value(member), value(lane), 1ULL << member});
    });
  });
  for_each_lane(warp.active, [&](unsigned lane) {
    write_lane(warp, instruction.result.index, form.types[0], lane, results[lane]);
  });
}

/// No 32-bit result has this value, so a fold can tell its first step by it.
constexpr std::uint64_t nothing_yet = 1ULL << 40;

template <std::uint64_t Start>
Form& define_fold(Forms& forms, const std::string& opcode, OperandType result, OperandType source,
                  const Scalar& step) {
  Form& form = define_scalar(forms, opcode, {result, source, word}, step);
  form.run = fold_members<Start>;
  form.flow = Flow::collective;
  return form;
}

void add_votes(Forms& forms) {
  using X = const Operands&;
  const auto all_match = [](X x) { return x[0] == 1 && x[1] == x[2]; };
  define_fold<1>(forms, "vote.sync.all.pred", predicate, predicate,
                 [](X x) { return x[0] & x[1]; });
  define_fold<0>(forms, "vote.sync.any.pred", predicate, predicate,
                 [](X x) { return x[0] | x[1]; });
  define_fold<1>(forms, "vote.sync.uni.pred", predicate, predicate, all_match);
  define_fold<0>(forms, "vote.sync.ballot.b32", word, predicate,
                 [](X x) { return x[0] | (x[1] * x[3]); });
  for (const unsigned bits : {32U, 64U}) {
    const std::string type = ".sync.b" + std::to_string(bits);
    define_fold<0>(forms, "match.any" + type, word, {bits},
                   [](X x) { return x[1] == x[2] ? x[0] | x[3] : x[0]; });
    define_fold<nothing_yet>(forms, "match.all" + type, word, {bits},
                             [](X x) { return x[0] != 0 && x[1] == x[2] ? x[0] | x[3] : 0; });
    define_fold<1>(forms, "match.all" + type + " second", predicate, {bits}, all_match);
  }
}

void add_reductions(Forms& forms) {
  using X = const Operands&;
  const auto define = [&](const std::string& name, OperandType type, const Scalar& step) {
    define_fold<nothing_yet>(forms, "redux.sync." + name, type, type, [step](X x) {
      return x[0] == nothing_yet ? x[1] : step(x);
    }).oldest_gpu = 80;
  };
  define("and.b32", word, [](X x) { return x[0] & x[1]; });
  define("or.b32", word, [](X x) { return x[0] | x[1]; });
  define("xor.b32", word, [](X x) { return x[0] ^ x[1]; });
  for (const bool is_signed : {false, true}) {
    const std::string type = is_signed ? ".s32" : ".u32";
    const auto is_below = [](X x) {
      return static_cast<std::int64_t>(x[0]) < static_cast<std::int64_t>(x[1]);
    };
    define("add" + type, {32, is_signed}, [](X x) { return x[0] + x[1]; });
    define("min" + type, {32, is_signed}, [=](X x) { return x[is_below(x) ? 0 : 1]; });
    define("max" + type, {32, is_signed}, [=](X x) { return x[is_below(x) ? 1 : 0]; });
  }
}

void fill_result(Warp& warp, const Instruction& instruction, std::uint32_t value) {
  warp.narrow[instruction.result.index].fill(value);
}

/// The decoder puts a barrier between the vote and its result.
void add_barrier_reductions(Forms& forms) {
  using I = const Instruction&;
  const Handler vote = [](Warp& warp, I instruction) {
    for_each_lane(warp.active, [&](unsigned lane) {
      ++warp.votes->arriving.threads;
      warp.votes->arriving.true_ones += warp.narrow[instruction.sources[0]][lane] % 2;
    });
  };
  forms.emplace("bar.red vote", Form{vote, {predicate}, Flow::effect});
  const Handler count = [](Warp& warp, I i) { fill_result(warp, i, warp.votes->latest.true_ones); };
  const Handler any = [](Warp& warp, I i) {
    fill_result(warp, i, warp.votes->latest.true_ones > 0 ? 1 : 0);
  };
  const Handler all = [](Warp& warp, I i) {
    fill_result(warp, i, warp.votes->latest.true_ones == warp.votes->latest.threads ? 1 : 0);
  };
  forms.emplace("bar.red.popc.u32 result", Form{count, {word}});
  forms.emplace("bar.red.or.pred result", Form{any, {predicate}});
  forms.emplace("bar.red.and.pred result", Form{all, {predicate}});
}

}  // namespace

void add_collectives(Forms& forms) {
  add_shuffle<Shuffle::up>(forms, "up");
  add_shuffle<Shuffle::down>(forms, "down");
  add_shuffle<Shuffle::butterfly>(forms, "bfly");
  add_shuffle<Shuffle::index>(forms, "idx");
  add_votes(forms);
  add_reductions(forms);
  add_barrier_reductions(forms);

  const Handler active_mask = [](Warp& warp, const Instruction& i) {
    fill_result(warp, i, warp.active);
  };
  forms.emplace("activemask.b32", Form{active_mask, {word}});
  forms.emplace("bar.warp.sync wait",
                Form{[](Warp&, const Instruction&) {}, {word, word}, Flow::collective});
}

}  // namespace samebits::emulator
