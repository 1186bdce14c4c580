#include "harness/gate/compare/mismatch.hpp"

#include <algorithm>
#include <cmath>

#include "harness/core/format.hpp"
#include "harness/core/text.hpp"

namespace samebits {
namespace {

/// Collects the differences between an outcome and what was wanted of it.
class Comparison {
 public:
  explicit Comparison(const Outcome& got) : got_(got) { mismatch_.dtype = got.plan->dtype(); }

  void note(const std::string& difference) {
    mismatch_.summary += (mismatch_.summary.empty() ? "" : "; ") + difference;
  }

  void expect(std::string_view what, const std::string& got, const std::string& wanted) {
    if (got != wanted) note(formatted("{} is {}, not {}", what, got, wanted));
  }

  void expect_layout(DType dtype, const Shape& shape) {
    expect("the dtype", std::string(name_of(mismatch_.dtype)), std::string(name_of(dtype)));
    expect("the shape", to_text(got_.plan->shape()), to_text(shape));
  }

  void expect_window(Window window) {
    const auto text = [](Window w) { return formatted("{}:{}", w.first, w.end()); };
    expect("the slice", text(got_.window), text(window));
  }

  void expect_seed(std::uint64_t seed) {
    expect("the seed afterwards", std::to_string(got_.after.seed), std::to_string(seed));
  }

  void expect_offset(std::uint64_t offset) {
    expect("the offset afterwards", std::to_string(got_.after.offset), std::to_string(offset));
  }

  void expect_element(std::uint64_t position, std::uint64_t wanted) {
    const std::uint64_t bits = bits_at(got_.bytes, mismatch_.dtype, position);
    if (bits == wanted || ++mismatch_.count > Mismatch::most_listed) return;
    const std::uint64_t index = got_.window.first + position;
    mismatch_.first.push_back({index, bits, wanted, got_.plan->origin(got_.before, index)});
  }

  /// Returns whether any element differed.
  bool note_elements(std::uint64_t compared, std::string_view noun) {
    if (mismatch_.count == 0) return false;
    note(formatted("{} of {} differ{}", grouped(mismatch_.count), counted(compared, noun),
                   mismatch_.count == 1 ? "s" : ""));
    return true;
  }

  [[nodiscard]] bool agrees() const { return mismatch_.summary.empty(); }

  [[nodiscard]] std::optional<Mismatch> result() const {
    return agrees() ? std::nullopt : std::optional(mismatch_);
  }

 private:
  const Outcome& got_;
  Mismatch mismatch_;
};

}  // namespace

std::optional<Mismatch> compare(const Outcome& got, const Outcome& wanted) {
  Comparison comparison(got);
  comparison.expect_layout(wanted.plan->dtype(), wanted.plan->shape());
  comparison.expect_window(wanted.window);
  if (!comparison.agrees()) return comparison.result();

  if (got.bytes != wanted.bytes) {
    for (std::uint64_t i = 0; i < wanted.window.count; ++i) {
      comparison.expect_element(i, bits_at(wanted.bytes, wanted.plan->dtype(), i));
    }
    comparison.note_elements(wanted.window.count, "element");
  }
  comparison.expect_seed(wanted.after.seed);
  comparison.expect_offset(wanted.after.offset);
  return comparison.result();
}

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

std::optional<Mismatch> compare(const Outcome& got, const Expectation& wanted) {
  if (wanted.golden != nullptr) return compare(got, *wanted.golden);
  return wanted.answer != nullptr ? compare(got, *wanted.answer) : std::nullopt;
}

std::optional<std::uint64_t> ulp_distance(std::uint64_t a, std::uint64_t b, DType dtype) {
  if (is_floating(dtype) && std::isunordered(real_value(a, dtype), real_value(b, dtype))) {
    return std::nullopt;
  }
  return steps_between(a, b, 8 * size_of(dtype), is_floating(dtype), is_signed_integer(dtype));
}

bool is_poison(std::uint64_t bits, DType dtype) {
  return bits == bits_at(Bytes(size_of(dtype), poison), dtype, 0);
}

}  // namespace samebits
