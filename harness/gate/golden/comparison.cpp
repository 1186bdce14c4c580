#include "harness/gate/golden/comparison.hpp"

namespace samebits {

std::optional<Mismatch> compare(const Outcome& got, const Answer& wanted) {
  Comparison comparison(got);
  comparison.expect_layout(wanted.dtype, wanted.shape);
  comparison.expect("the SHA-256", answer_of(got).sha256, wanted.sha256);
  comparison.expect_offset(wanted.offset_after);
  return comparison.result();
}

std::optional<Mismatch> compare(const Outcome& got, const Golden& wanted) {
  const Answer& answer = wanted.answer;
  Comparison comparison(got);
  comparison.expect_layout(answer.dtype, answer.shape);
  comparison.expect_window(wanted.window);
  if (!comparison.agrees()) return comparison.result();

  const std::vector<std::uint64_t> positions = stored_positions(wanted.window.count, answer.dtype);
  for (std::size_t i = 0; i < positions.size(); ++i) {
    comparison.expect_element(positions[i], bits_at(wanted.elements, answer.dtype, i));
  }
  const bool whole = positions.size() == wanted.window.count;
  if (!comparison.note_elements(positions.size(), whole ? "element" : "stored sample")) {
    comparison.expect("the SHA-256", answer_of(got).sha256, answer.sha256);
  }
  comparison.expect_seed(wanted.seed);
  comparison.expect_offset(answer.offset_after);
  return comparison.result();
}

std::optional<Mismatch> compare(const Outcome& got, const StoredGolden& wanted) {
  if (wanted.golden != nullptr) return compare(got, *wanted.golden);
  return wanted.answer != nullptr ? compare(got, *wanted.answer) : std::nullopt;
}

}  // namespace samebits
