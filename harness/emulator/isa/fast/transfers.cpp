// Loads and stores that check a whole warp's addresses at once.
#include <algorithm>
#include <cstring>

#include "harness/emulator/isa/accesses.hpp"
#include "harness/emulator/isa/fast/loops.hpp"
#include "harness/emulator/isa/observer.hpp"

namespace samebits::emulator {
namespace {

struct EvenlySpaced {
  std::byte* first = nullptr;
  uint64_t stride = 0;
};

/// Most accesses are by lanes that are evenly spaced within one allocation, and then one check
/// covers all 32. For any other access, `first` is null.
EvenlySpaced evenly_spaced(const Warp& warp, const Instruction& instruction, Register addresses,
                           std::size_t size) {
  constexpr uint64_t max_stride = 1 << 20;
  const Lanes<uint64_t>& bases = warp.wide(addresses);
  const uint64_t stride = bases[1] - bases[0];
  uint64_t unevenness = 0;
  // Vectors multiply 64-bit lanes slowly, so most lanes are compared with the one a vector before.
  for (unsigned lane = 2; lane < 8; ++lane) unevenness |= (bases[lane] - bases[lane - 1]) ^ stride;
  for (unsigned lane = 8; lane < warp_size; ++lane)
    unevenness |= (bases[lane] - bases[lane - 8]) ^ (8 * stride);

  const auto [space, address] =
      resolve(instruction.space, bases[0] + static_cast<uint64_t>(instruction.offset));
  const bool is_aligned = ((address | stride) & (instruction.alignment - 1U)) == 0;
  if (unevenness != 0 || stride > max_stride || !is_aligned || space == Space::local) return {};
  return {warp.spaces[static_cast<std::size_t>(space)]->find(address,
                                                             (stride * (warp_size - 1)) + size),
          stride};
}

/// The bytes at the lowest of 32 addresses that lie in one allocation, as those of a tile do.
struct Gathered {
  const std::byte* bytes = nullptr;
  uint64_t base = 0;
};

/// For any other access, `bytes` is null.
Gathered gathered(const Warp& warp, const Instruction& instruction, std::size_t size) {
  if (warp.active != all_lanes) return {};
  const Lanes<uint64_t>& bases = warp.wide(instruction.source(0));
  uint64_t lowest = bases[0];
  uint64_t highest = bases[0];
  uint64_t differences = 0;
  for (const uint64_t base : bases) {
    lowest = std::min(lowest, base);
    highest = std::max(highest, base);
    differences |= base ^ bases[0];
  }
  const auto [space, address] =
      resolve(instruction.space, lowest + static_cast<uint64_t>(instruction.offset));
  const bool is_aligned = ((address | differences) & (instruction.alignment - 1U)) == 0;
  if ((highest - lowest) >> 32 != 0 || !is_aligned || space == Space::local) return {};
  return {warp.spaces[static_cast<std::size_t>(space)]->find(address, highest - lowest + size),
          lowest};
}

template <class T>
struct Load {
  static void run(Warp& warp, const Instruction& instruction) {
    if (warp.accesses != nullptr)
      map_accesses(warp, instruction, warp.active, sizeof(T), Direction::load);
    if (warp.observer != nullptr) warp.observer->loads(warp, instruction);
    Storage<T>* const result = lanes_of<T>(warp, instruction.operands[0]);
    const auto read = [](const std::byte* bytes) {
      T value{};
      std::memcpy(&value, bytes, sizeof value);
      return pack(value);
    };
    const auto [first, stride] =
        evenly_spaced(warp, instruction, instruction.operands[1], sizeof(T));
    if (first != nullptr && stride == 0) {
      std::fill_n(result, warp_size, read(first));
    } else if (first != nullptr && warp.active == all_lanes) {
      for (unsigned lane = 0; lane < warp_size; ++lane)
        result[lane] = read(first + (lane * stride));
    } else if (const auto [bytes, base] = gathered(warp, instruction, sizeof(T));
               bytes != nullptr) {
      const Lanes<uint64_t>& bases = warp.wide(instruction.source(0));
      for (unsigned lane = 0; lane < warp_size; ++lane)
        result[lane] = read(bytes + (bases[lane] - base));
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
    if (warp.accesses != nullptr)
      map_accesses(warp, instruction, warp.active, sizeof(T), Direction::store);
    if (warp.observer != nullptr) return warp.observer->performs_store(warp, instruction);
    const Storage<T>* const values = lanes_of<T>(warp, instruction.operands[1]);
    const auto [first, stride] =
        evenly_spaced(warp, instruction, instruction.operands[0], sizeof(T));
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

/// A signed load differs only in how it extends a value that is narrower than its register.
template <class T>
void speed_up_accesses(InstructionSet& set, std::string_view unsigned_types) {
  using Signed = std::make_signed_t<T>;
  using SignedLoad = Load<std::conditional_t<sizeof(T) < 4, Signed, T>>;
  set.speed_up({"ld", unsigned_types}, for_each_processor<Load<T>>());
  set.speed_up({"ld", type_name<Signed>}, for_each_processor<SignedLoad>());
  for (const std::string_view types : {unsigned_types, type_name<Signed>})
    set.speed_up({"st", types}, for_each_processor<Store<T>>());
}

}  // namespace

void speed_up_transfers(InstructionSet& set) {
  speed_up_accesses<uint8_t>(set, "b8|u8");
  speed_up_accesses<uint16_t>(set, "b16|u16");
  speed_up_accesses<uint32_t>(set, "b32|u32|f32");
  speed_up_accesses<uint64_t>(set, "b64|u64|f64");
}

}  // namespace samebits::emulator
