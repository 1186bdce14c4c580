#include "harness/emulator/isa/warp.hpp"

#include "harness/core/format.hpp"

namespace samebits::emulator {
namespace {

std::uint64_t extended(std::uint64_t value, OperandType type) {
  const unsigned spare = 64 - type.bits;
  value <<= spare;
  return type.is_signed ? static_cast<std::uint64_t>(static_cast<std::int64_t>(value) >> spare)
                        : value >> spare;
}

}  // namespace

Register RegisterFile::add(bool wide, std::uint64_t value) {
  const auto added = static_cast<Register>(size());
  rows_.resize(rows_.size() + (wide ? 2 : 1));
  if (wide) {
    lanes_at<std::uint64_t>(data(), added).fill(value);
  } else {
    lanes_at<std::uint32_t>(data(), added).fill(static_cast<std::uint32_t>(value));
  }
  return added;
}

std::uint64_t Warp::read(Register which, OperandType type, unsigned lane) const {
  return type.is_wide() ? wide(which)[lane] : extended(narrow(which)[lane], type);
}

void Warp::write(Register which, OperandType type, unsigned lane, std::uint64_t value) const {
  if (type.is_wide()) {
    wide(which)[lane] = value;
  } else {
    narrow(which)[lane] = static_cast<std::uint32_t>(extended(value, type));
  }
}

std::byte* locate(const Warp& warp, const Instruction& instruction, unsigned lane,
                  std::size_t size) {
  const auto [which, address] =
      resolve(instruction.space, warp.wide(instruction.source(0))[lane] +
                                     static_cast<std::uint64_t>(instruction.offset));
  const AddressSpace& space =
      warp.spaces[static_cast<std::size_t>(which)][which == Space::local ? lane : 0];
  const bool is_aligned = (address & (instruction.alignment - 1U)) == 0;
  std::byte* const bytes = space.find(address, size);
  if (bytes != nullptr && is_aligned) return bytes;
  throw LaneFault{
      lane, formatted("{} access of {} bytes at {}", is_aligned ? "out-of-bounds" : "misaligned",
                      is_aligned ? size : instruction.alignment, space.describe(address))};
}

std::uint64_t unspecified_result(const Warp& warp, unsigned lane) {
  if (warp.tolerates_unspecified_results) return ~std::uint64_t{0};
  throw LaneFault{lane, "the result for these operands is unspecified"};
}

}  // namespace samebits::emulator
