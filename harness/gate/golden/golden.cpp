#include "harness/gate/golden/golden.hpp"

#include <numeric>

#include "harness/core/error.hpp"
#include "harness/core/sha256.hpp"
#include "harness/core/text.hpp"

namespace samebits {
namespace {

// Format version 1 fixes how much of an output a golden stores.
constexpr std::uint64_t max_whole_bytes = 1024;
constexpr std::uint64_t sample_count = 32;

}  // namespace

std::vector<std::uint64_t> stored_positions(std::uint64_t count, DType dtype) {
  const bool whole = count <= max_whole_bytes / size_of(dtype);
  std::vector<std::uint64_t> positions(whole ? count : sample_count);
  std::iota(positions.begin(), positions.end(), 0);
  if (whole) return positions;
  for (std::uint64_t& position : positions) position = position * (count - 1) / (sample_count - 1);
  return positions;
}

Answer answer_of(const Outcome& outcome) {
  return {.dtype = outcome.dtype,
          .shape = outcome.shape,
          .offset_after = outcome.after.offset,
          .sha256 = sha256(outcome.bytes)};
}

Golden golden_of(const Outcome& outcome) {
  Golden golden{.answer = answer_of(outcome), .window = outcome.window, .seed = outcome.after.seed};
  const DType dtype = golden.answer.dtype;
  for (const std::uint64_t position : stored_positions(outcome.window.count, dtype)) {
    append_bits(golden.elements, dtype, bits_at(outcome.bytes, dtype, position));
  }
  return golden;
}

Family family_of(std::string_view key) {
  const std::vector<std::string_view> segments = split(key, '/');
  if (segments.size() < 3) throw BadInput("{} is not a golden's key", quote(key));
  return {.op = std::string(segments[0]), .rules = std::string(segments[1])};
}

}  // namespace samebits
