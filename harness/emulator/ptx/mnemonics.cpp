#include "harness/emulator/ptx/mnemonics.hpp"

#include <array>

namespace samebits::emulator {
namespace {

constexpr std::string_view no_textures = "texture and surface instructions have no exact model";

constexpr auto mnemonics = std::to_array<Mnemonic>({
    {"addc", Roles::result_first, Effect::reads_carry},
    {"subc", Roles::result_first, Effect::reads_carry},
    {"madc", Roles::result_first, Effect::reads_carry},
    {"setp", Roles::result_first, Effect::none, Decoder::comparison},

    {"mov", Roles::result_first, Effect::none, Decoder::move},
    {"ld", Roles::result_first, Effect::uses_addresses, Decoder::load},
    {"ldu", Roles::result_first, Effect::uses_addresses, Decoder::load},
    {"st", Roles::sources_only, Effect::uses_addresses, Decoder::store},
    {"cvta", Roles::result_first, Effect::uses_addresses},
    {"isspacep", Roles::result_first, Effect::uses_addresses},
    {"createpolicy", Roles::result_first, Effect::uses_addresses, Decoder::cache_policy, 80},
    {"vprintf", Roles::sources_only, Effect::uses_addresses},  // the inliner makes it from a call

    {"bra", Roles::sources_only, Effect::branches, Decoder::branch},
    {"brx", Roles::sources_only, Effect::branches, Decoder::indexed_branch},
    {"call", Roles::result_first, Effect::calls},  // inlined or refused before it is decoded
    {"ret", Roles::sources_only, Effect::returns, Decoder::exit},
    {"exit", Roles::sources_only, Effect::returns, Decoder::exit},
    {"trap", Roles::sources_only, Effect::traps},
    {"brkpt", Roles::sources_only, Effect::traps},
    {"assertfail", Roles::sources_only, Effect::traps},  // the inliner makes it from a call

    {"bar", Roles::result_first_if_red, Effect::synchronizes, Decoder::barrier},
    {"barrier", Roles::result_first_if_red, Effect::synchronizes, Decoder::barrier},
    {"atom", Roles::result_first, Effect::atomic, Decoder::atomic},
    {"red", Roles::sources_only, Effect::atomic, Decoder::atomic},
    {"mbarrier", Roles::result_first_if_asked, Effect::synchronizes, Decoder::mbarrier, 80},
    {"cp", Roles::sources_only, Effect::uses_addresses, Decoder::copy, 80},
    {"membar", Roles::sources_only, Effect::none, Decoder::fence},
    {"fence", Roles::sources_only, Effect::none, Decoder::fence},
    {"redux", Roles::result_first, Effect::none, Decoder::computation, 80},

    // The emulator has no timing and no cache, so these change nothing.
    {"nanosleep", Roles::sources_only, Effect::none, Decoder::ignored},
    {"prefetch", Roles::sources_only, Effect::none, Decoder::ignored},
    {"prefetchu", Roles::sources_only, Effect::none, Decoder::ignored},
    {"applypriority", Roles::sources_only, Effect::none, Decoder::ignored},

    // One launch ends before the next starts, and registers are never short.
    {"griddepcontrol", Roles::sources_only, Effect::none, Decoder::ignored},
    {"setmaxnreg", Roles::sources_only, Effect::none, Decoder::ignored},

    {"mma", Roles::vectors, Effect::none, Decoder::matrix},
    {"wmma", Roles::vectors, Effect::uses_addresses, Decoder::matrix},
    {"wgmma", Roles::vectors, Effect::uses_addresses, Decoder::matrix},
    {"ldmatrix", Roles::vectors, Effect::uses_addresses, Decoder::matrix},
    {"stmatrix", Roles::sources_only, Effect::uses_addresses, Decoder::matrix},
    {"movmatrix", Roles::result_first, Effect::none, Decoder::matrix},

    {.name = "alloca", .why_missing = "a stack that grows at run time is not modelled"},
    {.name = "multimem", .why_missing = "memory that spans several GPUs is not modelled"},
    {.name = "tex", .why_missing = no_textures},
    {.name = "tld4", .why_missing = no_textures},
    {.name = "txq", .why_missing = no_textures},
    {.name = "suld", .why_missing = no_textures},
    {.name = "sust", .why_missing = no_textures},
    {.name = "sured", .why_missing = no_textures},
    {.name = "suq", .why_missing = no_textures},
});

}  // namespace

const Mnemonic& find_mnemonic(std::string_view name) {
  for (const Mnemonic& row : mnemonics) {
    if (row.name == name) return row;
  }
  static constexpr Mnemonic lanewise;
  return lanewise;
}

}  // namespace samebits::emulator
