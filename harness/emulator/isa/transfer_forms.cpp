// Loads and stores, and the conversion of addresses.
#include <cstring>

#include "harness/core/format.hpp"
#include "harness/emulator/isa/access.hpp"
#include "harness/emulator/isa/lanewise.hpp"

namespace samebits::emulator {
namespace {

using std::uint32_t, std::uint64_t;

struct EvenlySpaced {
  std::byte* first = nullptr;
  uint64_t stride = 0;
};

/// Most accesses are by lanes that are evenly spaced within one allocation, and then one check
/// does for all 32. Otherwise `first` is null.
EvenlySpaced evenly_spaced(const Warp& warp, const Instruction& instruction, std::size_t size) {
  constexpr uint64_t longest_stride = 1 << 20;
  const Lanes<uint64_t>& bases = warp.wide[instruction.sources[0]];
  const uint64_t stride = bases[1] - bases[0];
  uint64_t unevenness = 0;
  // Vectors multiply 64-bit lanes slowly, so most lanes are compared with the one a vector before.
  for (unsigned lane = 2; lane < 8; ++lane) unevenness |= (bases[lane] - bases[lane - 1]) ^ stride;
  for (unsigned lane = 8; lane < warp_size; ++lane)
    unevenness |= (bases[lane] - bases[lane - 8]) ^ (8 * stride);

  const auto [space, address] =
      resolve(instruction.space, bases[0] + static_cast<uint64_t>(instruction.offset));
  const bool is_aligned = ((address | stride) & (instruction.alignment - 1U)) == 0;
  if (unevenness != 0 || stride > longest_stride || !is_aligned || space == Space::local) return {};
  return {warp.spaces[static_cast<std::size_t>(space)]->find(address,
                                                             (stride * (warp_size - 1)) + size),
          stride};
}

template <class T>
struct Load {
  static void run(Warp& warp, const Instruction& instruction) {
    Storage<T>* const result = lanes_of<T>(warp, instruction.result.index);
    const auto read = [](const std::byte* bytes) {
      T value{};
      std::memcpy(&value, bytes, sizeof value);
      return pack(value);
    };
    const auto [first, stride] = evenly_spaced(warp, instruction, sizeof(T));
    if (first != nullptr && stride == 0) {
      std::fill_n(result, warp_size, read(first));
    } else if (first != nullptr && warp.active == all_lanes) {
      for (unsigned lane = 0; lane < warp_size; ++lane)
        result[lane] = read(first + (lane * stride));
    } else {
      for_each_lane(warp.active, [&](unsigned lane) {
        result[lane] = read(locate(warp, instruction, lane, sizeof(T)));
      });
    }
  }
};

/// A grid-stride loop writes too many streams at once for the processor to follow them.
void prefetch_next_block(const std::byte* written, std::size_t size) {
  constexpr std::size_t usual_block = 256;
  constexpr std::size_t cache_line = 64;
  for (std::size_t at = 0; at < warp_size * size; at += cache_line)
    __builtin_prefetch(written + (usual_block * size) + at, /*for writing*/ 1);
}

template <class T>
struct Store {
  static void run(Warp& warp, const Instruction& instruction) {
    const Storage<T>* const values = lanes_of<T>(warp, instruction.sources[1]);
    const auto [first, stride] = evenly_spaced(warp, instruction, sizeof(T));
    if (first == nullptr || stride == 0 || warp.active != all_lanes) {
      for_each_writer(warp, [&](unsigned lane) {
        std::memcpy(locate(warp, instruction, lane, sizeof(T)), &values[lane], sizeof(T));
      });
    } else if (stride == sizeof(T) && std::same_as<T, Storage<T>>) {
      std::memcpy(first, values, warp_size * sizeof(T));
      prefetch_next_block(first, sizeof(T));
    } else {
      for (unsigned lane = 0; lane < warp_size; ++lane)
        std::memcpy(first + (lane * stride), &values[lane], sizeof(T));
    }
  }
};

template <class T>
void add_accesses(Forms& forms) {
  using Signed = std::make_signed_t<T>;
  forms.emplace("ld" + suffix<Signed>(), Form{fastest<Load<Signed>>(), {type_of<Signed>}});
  for (const char kind : {'b', 'u', 's', 'f'}) {
    forms.emplace("ld" + suffix<T>(kind), Form{fastest<Load<T>>(), {type_of<T>}});
    forms.emplace("st" + suffix<T>(kind), Form{fastest<Store<T>>(), {type_of<T>}, Flow::effect});
  }
}

void add_address_conversions(Forms& forms, const std::string& name, Space space) {
  const std::vector<OperandType> addresses{{64}, {64}};
  const uint64_t window = generic_window(space);
  define_scalar(forms, "cvta" + name + ".u64", addresses,
                [=](const Operands& x) { return x[0] + window; });
  define_scalar(forms, "cvta.to" + name + ".u64", addresses,
                [=](const Operands& x) { return x[0] - window; });
  define_scalar(forms, "isspacep" + name, {predicate, {64}},
                [=](const Operands& x) { return resolve(Space::generic, x[0]).first == space; });
}

}  // namespace

[[gnu::noinline]] std::byte* locate(const Warp& warp, const Instruction& instruction, unsigned lane,
                                    std::size_t size) {
  const auto [which, address] =
      resolve(instruction.space,
              warp.wide[instruction.sources[0]][lane] + static_cast<uint64_t>(instruction.offset));
  const AddressSpace& space =
      warp.spaces[static_cast<std::size_t>(which)][which == Space::local ? lane : 0];
  const bool is_aligned = (address & (instruction.alignment - 1U)) == 0;
  std::byte* const bytes = space.find(address, size);
  if (bytes != nullptr && is_aligned) return bytes;
  throw LaneFault{
      lane, formatted("{} access of {} bytes at {}", is_aligned ? "out-of-bounds" : "misaligned",
                      is_aligned ? size : instruction.alignment, space.describe(address))};
}

void add_transfer_forms(Forms& forms) {
  add_accesses<std::uint8_t>(forms);
  add_accesses<std::uint16_t>(forms);
  add_accesses<uint32_t>(forms);
  add_accesses<uint64_t>(forms);

  // Generic, global and constant addresses are the same here.
  for (const char* opcode :
       {"cvta.global.u64", "cvta.to.global.u64", "cvta.const.u64", "cvta.to.const.u64"})
    alias(forms, opcode, "mov.b64");
  add_address_conversions(forms, ".global", Space::global);
  add_address_conversions(forms, ".shared", Space::shared);
  add_address_conversions(forms, ".local", Space::local);
  add_address_conversions(forms, ".param", Space::param);
}

}  // namespace samebits::emulator
