// What is true of every instruction with one mnemonic, whatever its modifiers and types.
#pragma once

#include <cstdint>
#include <string_view>

namespace samebits::emulator {

/// Which operands an instruction writes. It reads all the others.
enum class Roles : std::uint8_t {
  result_first,
  result_first_if_red,    ///< `bar.red` has a result, and `bar.sync` has none
  result_first_if_asked,  ///< `mbarrier.arrive` has a result, and `mbarrier.init` has none
  vectors,                ///< as result_first, and every operand may be registers in braces
  sources_only,
};

/// What an instruction does besides computing its results from its sources.
enum class Effect : std::uint8_t {
  none,
  reads_carry,
  uses_addresses,
  atomic,
  synchronizes,
  branches,
  calls,
  returns,
  traps,
};

/// Which function of decode/decoder.cpp turns the statement into instructions.
enum class Decoder : std::uint8_t {
  computation,
  move,
  comparison,
  load,
  store,
  atomic,
  barrier,
  cache_policy,
  mbarrier,
  copy,
  fence,
  matrix,
  branch,
  indexed_branch,
  exit,
  ignored,
};

struct Mnemonic {
  std::string_view name;
  Roles roles = Roles::result_first;
  Effect effect = Effect::none;
  Decoder decoder = Decoder::computation;
  unsigned oldest_gpu = 0;       ///< the first compute capability that has it, or 0 if all do
  std::string_view why_missing;  ///< for the refusal of an opcode that has no definition
};

/// A mnemonic without a row in the table has the defaults, which describe a lane-wise instruction.
const Mnemonic& find_mnemonic(std::string_view name);

}  // namespace samebits::emulator
