#include "harness/programs/memory_flow.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <tuple>

#include "harness/core/sha256.hpp"
#include "harness/programs/saved_output.hpp"

namespace samebits {
namespace {

/// A launch's further buffers count as part of the last one.
constexpr std::size_t max_buffers = 64;

/// A pointer may lie anywhere in a struct.
template <class Visit>
void for_each_argument_word(std::span<const Bytes> arguments, Visit visit) {
  for (std::size_t parameter = 0; parameter < arguments.size(); ++parameter) {
    const Bytes& bytes = arguments[parameter];
    for (std::size_t at = 0; at < bytes.size(); at += sizeof(std::uint64_t)) {
      std::uint64_t word = 0;
      std::memcpy(&word, &bytes[at], std::min(sizeof word, bytes.size() - at));
      visit(parameter, word);
    }
  }
}

}  // namespace

void MemoryFlow::allocate(ByteRange range, std::string_view shared_name) {
  allocations_[range.first] = {range.end, serials_++, shared_name};
  writers_.set(range,
               {.source = shared_name.empty() ? input_source::unwritten : input_source::host});
}

void MemoryFlow::release(std::uint64_t address) {
  const auto found = allocations_.find(address);
  if (found == allocations_.end()) return;
  if (unseen_.contains(found->second.serial)) add_host_visible_results();
  writers_.erase({address, found->second.end});
  allocations_.erase(found);
}

const MemoryFlow::Allocations::value_type* MemoryFlow::allocation_at(std::uint64_t address) const {
  const auto after = allocations_.upper_bound(address);
  if (after == allocations_.begin()) return nullptr;
  return address < std::prev(after)->second.end ? &*std::prev(after) : nullptr;
}

std::vector<ByteRange> MemoryFlow::by_allocation(std::span<const ByteRange> ranges) const {
  std::vector<ByteRange> pieces;
  for (ByteRange range : ranges) {
    while (range.size() > 0) {
      const auto* const allocation = allocation_at(range.first);
      const ByteRange piece{range.first, allocation != nullptr
                                             ? std::min(range.end, allocation->second.end)
                                             : range.end};
      if (allocation != nullptr || memory_.find(piece.first, piece.size()) != nullptr)
        pieces.push_back(piece);
      range.first = piece.end;
    }
  }
  return pieces;
}

std::vector<WrittenBuffer> MemoryFlow::buffers(std::span<const ByteRange> writes,
                                               std::span<const Bytes> arguments) const {
  std::map<std::uint64_t, std::size_t> pointers;
  // In a call such as add(x, y, x), the last of the equal pointers is likely to be the output.
  for_each_argument_word(arguments, [&](std::size_t parameter, std::uint64_t word) {
    if (allocation_at(word) != nullptr) pointers[word] = parameter;
  });

  std::vector<WrittenBuffer> all;
  for (ByteRange range : by_allocation(writes)) {
    const auto* const allocation = allocation_at(range.first);
    while (range.size() > 0) {
      WrittenBuffer buffer{.base = allocation != nullptr ? allocation->first : range.first};
      const auto next = pointers.upper_bound(range.first);
      if (next != pointers.begin() && std::prev(next)->first >= buffer.base)
        std::tie(buffer.base, buffer.parameter) = *std::prev(next);
      if (allocation == nullptr && !all.empty() &&
          memory_.find(all.back().base, range.end - all.back().base) != nullptr)
        buffer.base = all.back().base;  // more of the same variable
      if (all.empty() || (all.back().base != buffer.base && all.size() < max_buffers))
        all.push_back(buffer);
      const std::uint64_t end =
          next == pointers.end() ? range.end : std::min(range.end, next->first);
      all.back().ranges.push_back({std::exchange(range.first, end), end});
    }
  }
  return all;
}

std::string MemoryFlow::digest_of_scalars(std::span<const Bytes> arguments) const {
  Sha256 digest;
  for_each_argument_word(arguments, [&](std::size_t /*parameter*/, std::uint64_t word) {
    if (memory_.find(word, 1) == nullptr && memory_.find(word - 1, 1) == nullptr)
      digest.add(std::as_bytes(std::span(&word, 1)));
  });
  return digest.finish();
}

std::optional<DType> MemoryFlow::read(TraceStep& step, std::span<const ByteRange> ranges,
                                      const AccessMap* accesses) {
  constexpr std::size_t chunk_bytes = 1 << 16;
  Sha256 whole;
  std::map<Writer, Sha256> by_writer;
  Bytes restored;
  const auto add_piece = [&](ByteRange piece, const Writer& writer) {
    Sha256& digest = by_writer[writer];
    for (std::uint64_t at = piece.first; at < piece.end; at += chunk_bytes) {
      std::span<const std::byte> bytes = memory_.at(at, std::min(piece.end - at, chunk_bytes));
      if (accesses != nullptr) {
        restored.assign(bytes.begin(), bytes.end());
        accesses->restore(at, restored);
        bytes = restored;
      }
      whole.add(bytes);
      digest.add(bytes);
    }
  };
  for (const ByteRange range : by_allocation(ranges)) writers_.visit(range, add_piece);

  step.read = whole.finish();
  std::optional<DType> dtype;
  for (auto& [writer, digest] : by_writer) {
    step.inputs.push_back(
        {writer.step, writer.output, std::string(writer.source), digest.finish()});
    if (!dtype) dtype = writer.dtype;
  }
  while (step.inputs.size() > max_step_inputs) gather(step.inputs);
  return dtype;
}

void MemoryFlow::gather(std::vector<TraceStep::Input>& inputs) {
  std::vector<TraceStep::Input> fewer;
  for (std::span rest(inputs); !rest.empty();) {
    const std::span some = rest.first(std::min(rest.size(), max_step_inputs));
    rest = rest.subspan(some.size());
    Sha256 digest;
    for (const TraceStep::Input& input : some) digest.add(bytes_of(input.digest));
    TraceStep step{.kind = std::string(step_kind::gather),
                   .name = "many inputs",
                   .inputs = {some.begin(), some.end()},
                   .outputs = {{.digest = digest.finish()}}};
    trace_.add(step);
    fewer.push_back({.step = step.number, .digest = step.outputs[0].digest});
  }
  inputs = std::move(fewer);
}

TraceStep::Output MemoryFlow::output_of(const WrittenBuffer& buffer) const {
  TraceStep::Output output{
      .name = buffer.parameter ? formatted("argument {}", *buffer.parameter + 1) : "",
      .dtype = std::string(buffer.dtype ? name_of(*buffer.dtype) : ""),
      .place = buffer.place};
  Sha256 digest;
  std::uint64_t end = buffer.base;
  for (const ByteRange range : buffer.ranges) {
    // The same bytes in other places are another output.
    const std::uint64_t offset = range.first - buffer.base;
    if (std::exchange(end, range.end) != range.first)
      digest.add(std::as_bytes(std::span(&offset, 1)));
    digest.add(memory_.at(range.first, range.size()));
    output.bytes += range.size();
  }
  output.digest = digest.finish();

  const Path saved = settings_.folder / output.digest;
  if (settings_.saved_digests.find(output.digest) != std::string::npos && !exists(saved)) {
    // Another process may be saving the same bytes, and a full disk must leave no half of them.
    const Path partial = settings_.folder / std::to_string(getpid());
    std::ofstream file(partial, std::ios::binary);
    for (const ByteRange range : buffer.ranges)
      save_piece(file, range.first - buffer.base, memory_.at(range.first, range.size()));
    if (file.flush()) rename(partial, saved);
  }
  return output;
}

void MemoryFlow::add(TraceStep& step, std::span<const WrittenBuffer> buffers) {
  std::vector<TraceStep::Output> outputs;
  for (const WrittenBuffer& buffer : buffers) outputs.push_back(output_of(buffer));
  step.outputs.insert(step.outputs.begin(), outputs.begin(), outputs.end());
  trace_.add(step);

  const bool is_the_hosts = step.kind == step_kind::upload || step.kind == step_kind::fill;
  for (std::uint32_t i = 0; i < buffers.size(); ++i) {
    for (const ByteRange range : by_allocation(buffers[i].ranges)) {
      const auto* const allocation = allocation_at(range.first);
      const bool is_shared = allocation != nullptr && !allocation->second.shared_name.empty();
      if (is_shared && is_the_hosts) {
        writers_.set(range, {.source = input_source::host});
        continue;
      }
      writers_.set(range, {.step = step.number, .output = i, .dtype = buffers[i].dtype});
      if (is_shared) unseen_.emplace(allocation->second.serial, allocation->first);
    }
  }
}

void MemoryFlow::add_result(TraceStep step, const WrittenBuffer& buffer) {
  WrittenBuffer typed = buffer;
  typed.dtype = read(step, buffer.ranges);
  step.is_result = true;
  step.outputs = {output_of(typed)};
  trace_.add(step);
}

void MemoryFlow::add_host_visible_results() {
  for (const auto& [serial, address] : std::exchange(unseen_, {})) {
    const Allocation& allocation = allocations_.at(address);
    WrittenBuffer written{.base = address};
    writers_.visit({address, allocation.end}, [&](ByteRange piece, const Writer& writer) {
      if (writer.step) written.ranges.push_back(piece);
    });
    if (written.ranges.empty()) continue;
    add_result(
        {.kind = std::string(step_kind::host_visible), .name = std::string(allocation.shared_name)},
        written);
    // From now on the host may change any of it unseen.
    writers_.set({address, allocation.end}, {.source = input_source::host});
  }
}

}  // namespace samebits
