// atom, whose scalar gives the new value from the old one and the operands. A kernel that has one
// runs on a single host thread, so nothing here needs a lock.
#include <algorithm>
#include <cstring>

#include "harness/core/format.hpp"
#include "harness/emulator/isa/access.hpp"
#include "harness/emulator/isa/reals.hpp"

namespace samebits::emulator {
namespace {

void run_atomic(Warp& warp, const Instruction& instruction) {
  const Form& form = *instruction.form;
  const OperandType type = form.types[0];
  for_each_writer(warp, [&](unsigned lane) {
    std::byte* const bytes = locate(warp, instruction, lane, type.bits / 8);
    Operands operands{};
    std::memcpy(operands.data(), bytes, type.bits / 8);
    for (std::size_t i = 2; i < form.types.size(); ++i)
      operands[i - 1] = read_lane(warp, instruction.sources[i - 1], type, lane);
    const std::uint64_t address = warp.wide[instruction.sources[0]][lane];
    operands[3] = static_cast<std::uint64_t>(resolve(instruction.space, address).first);
    const std::uint64_t updated = form.scalar(operands);
    std::memcpy(bytes, &updated, type.bits / 8);
    write_lane(warp, instruction.result.index, type, lane, operands[0]);
  });
}

Form& define_atomic(Forms& forms, const std::string& name, unsigned bits, const Scalar& update) {
  std::vector<OperandType> types{{bits}, {64}, {bits}};
  if (name.starts_with("cas")) types.push_back({bits});
  Form& form = define_scalar(forms, "atom." + name, types, update);
  form.run = run_atomic;
  return form;
}

void add_integer_atomics(Forms& forms, unsigned bits) {
  const auto define = [&](const char* name, const Scalar& update) {
    define_atomic(forms, formatted("{}{}", name, bits), bits, update);
  };
  define("cas.b", [](const Operands& x) { return x[0] == x[1] ? x[2] : x[0]; });
  if (bits == 16) return;
  define("exch.b", [](const Operands& x) { return x[1]; });
  define("and.b", [](const Operands& x) { return x[0] & x[1]; });
  define("or.b", [](const Operands& x) { return x[0] | x[1]; });
  define("xor.b", [](const Operands& x) { return x[0] ^ x[1]; });
  define("add.u", [](const Operands& x) { return x[0] + x[1]; });
  for (const bool is_signed : {false, true}) {
    const std::uint64_t sign = is_signed ? 1ULL << (bits - 1) : 0;
    const auto is_below = [sign](const Operands& x) { return (x[0] ^ sign) < (x[1] ^ sign); };
    define(is_signed ? "min.s" : "min.u",
           [=](const Operands& x) { return x[is_below(x) ? 0 : 1]; });
    define(is_signed ? "max.s" : "max.u",
           [=](const Operands& x) { return x[is_below(x) ? 1 : 0]; });
  }
  if (bits == 64) return;
  define("add.s", [](const Operands& x) { return x[0] + x[1]; });
  define("inc.u", [](const Operands& x) { return x[0] >= x[1] ? 0 : x[0] + 1; });
  define("dec.u", [](const Operands& x) { return x[0] == 0 || x[0] > x[1] ? x[1] : x[0] - 1; });
}

void add_real_atomics(Forms& forms, const RealType& type) {
  const Scalar sum = [type](const Operands& x) {
    // In global memory alone, an f32 sum flushes subnormals.
    const bool flushes = type.bits == 32 && x[3] == static_cast<std::uint64_t>(Space::global);
    const auto flushed = [&](std::uint64_t bits) { return flushes ? type.flushed(bits) : bits; };
    return flushed(type.rounded(type.value(flushed(x[0])) + type.value(flushed(x[1]))));
  };
  if (type.bits > 16) {
    define_atomic(forms, formatted("add{}", type.name), type.bits, sum);
    return;
  }
  const unsigned oldest_gpu = type.name == bf16.name ? 90 : 75;
  define_atomic(forms, formatted("add.noftz{}", type.name), 16, sum).oldest_gpu = oldest_gpu;
  define_atomic(forms, formatted("add.noftz{}x2", type.name), 32, on_both_halves(sum)).oldest_gpu =
      oldest_gpu;
}

}  // namespace

void add_atomics(Forms& forms) {
  for (const unsigned bits : {16U, 32U, 64U}) add_integer_atomics(forms, bits);
  for (const RealType& type : {f16, bf16, f32, f64}) add_real_atomics(forms, type);
}

}  // namespace samebits::emulator
