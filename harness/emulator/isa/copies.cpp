#include "harness/emulator/isa/copies.hpp"

#include <algorithm>

#include "harness/core/format.hpp"
#include "harness/core/text.hpp"
#include "harness/emulator/isa/accesses.hpp"
#include "harness/emulator/isa/instruction_set.hpp"
#include "harness/emulator/isa/observer.hpp"

namespace samebits::emulator {
namespace {

/// More than one thread needs to fill all of shared memory, four bytes at a time.
constexpr std::size_t max_copies_under_way = 1 << 16;

std::array<std::byte, max_copy_bytes> value_of(const Copy& copy) {
  std::array<std::byte, max_copy_bytes> value{};
  std::ranges::copy(copy.source, value.begin());
  return value;
}

/// The sources are the two addresses, how many bytes to read, and whether to read none after all.
/// The instruction's alignment is the size of the copy.
void start_copies(Warp& warp, const Instruction& instruction) {
  const std::size_t size = instruction.alignment;
  const Instruction from_global{.operands = instruction.operands + 1,
                                .space = Space::global,
                                .alignment = instruction.alignment};
  for_each_writer(warp, [&](unsigned lane) {
    const bool ignores_source = warp.narrow(instruction.source(3))[lane] % 2 == 1;
    const std::size_t read = ignores_source ? 0 : warp.narrow(instruction.source(2))[lane];
    if (read > size)
      throw LaneFault{lane, formatted("it reads {} bytes for a copy of {}", read, size)};
    Copy copy{&instruction, {locate(warp, instruction, lane, size), size}};
    if (read > 0) copy.source = {locate(warp, from_global, lane, read), read};
    if (warp.accesses != nullptr)
      map_accesses(warp, from_global, 1U << lane, read, Direction::load);
    warp.copies->start(warp, lane, copy);
  });
}

void commit_groups(Warp& warp, const Instruction& /*instruction*/) {
  for_each_lane(warp.active, [&](unsigned lane) { warp.copies->commit(warp, lane); });
}

void wait_for_groups(Warp& warp, const Instruction& instruction) {
  for_each_writer(warp, [&](unsigned lane) {
    warp.copies->wait(warp, lane, warp.narrow(instruction.source(0))[lane]);
  });
}

}  // namespace

void Copies::reset(unsigned warps) {
  warps_ = warps;
  for (Queue& queue : queues_) queue.copies.clear();
}

Copies::Queue& Copies::queue_of(const Warp& warp, unsigned lane) {
  if (queues_.empty()) queues_.resize(std::size_t{warps_} * warp_size);
  return queues_[(warp.index * warp_size) + lane];
}

void Copies::start(const Warp& warp, unsigned lane, Copy copy) {
  Queue& queue = queue_of(warp, lane);
  if (queue.copies.size() == max_copies_under_way) {
    throw LaneFault{lane, formatted("it has started {} copies without waiting for any",
                                    grouped(max_copies_under_way))};
  }
  if (warp.observer != nullptr) {
    const auto value = value_of(copy);
    warp.observer->copy_starts(warp, *copy.instruction, lane, copy.source, copy.destination.data(),
                               {value.data(), copy.destination.size()});
  }
  copy.group = queue.groups;
  queue.copies.push_back(copy);
}

void Copies::wait(const Warp& warp, unsigned lane, std::uint64_t newest) {
  const Queue& queue = queue_of(warp, lane);
  const auto end = std::ranges::find_if(
      queue.copies, [&](const Copy& copy) { return copy.group + newest >= queue.groups; });
  land(warp, lane, queue.landed + static_cast<std::uint64_t>(end - queue.copies.begin()));
}

std::uint64_t Copies::started(const Warp& warp, unsigned lane) {
  const Queue& queue = queue_of(warp, lane);
  return queue.landed + queue.copies.size();
}

void Copies::land(const Warp& warp, unsigned lane, std::uint64_t count) {
  Queue& queue = queue_of(warp, lane);
  auto copy = queue.copies.begin();
  for (; queue.landed < count; ++queue.landed, ++copy) {
    const auto bytes = value_of(*copy);
    const ByteView value(bytes.data(), copy->destination.size());
    if (warp.observer != nullptr)
      warp.observer->copy_lands(warp, *copy->instruction, lane, copy->source, copy->destination);
    std::ranges::copy(value, copy->destination.begin());
  }
  queue.copies.erase(queue.copies.begin(), copy);
}

/// The decoder takes the state spaces and the hints out of cp.async, and spells wait_all as a
/// commit and a wait.
void define_copies(InstructionSet& set) {
  set.add("cp.async", {.sources = {b64, b64, b32, predicate}, .plain = start_copies});
  set.add("cp.async.commit_group", {.plain = commit_groups});
  set.add("cp.async.wait_group", {.sources = {b32}, .plain = wait_for_groups});
}

}  // namespace samebits::emulator
