#include "harness/gate/compare/mismatch.hpp"

#include <algorithm>
#include <cmath>

#include "harness/core/format.hpp"
#include "harness/core/text.hpp"

namespace samebits {

void Comparison::note(const std::string& difference) {
  mismatch_.summary += (mismatch_.summary.empty() ? "" : "; ") + difference;
}

void Comparison::expect(std::string_view what, const std::string& got, const std::string& wanted) {
  if (got != wanted) note(formatted("{} is {}, not {}", what, got, wanted));
}

void Comparison::expect_layout(DType dtype, const Shape& shape) {
  expect("the dtype", std::string(name_of(got_.dtype)), std::string(name_of(dtype)));
  expect("the shape", to_text(got_.shape), to_text(shape));
}

void Comparison::expect_window(Window window) {
  const auto text = [](Window w) { return formatted("{}:{}", w.first, w.end()); };
  expect("the slice", text(got_.window), text(window));
}

void Comparison::expect_seed(std::uint64_t seed) {
  expect("the seed afterwards", std::to_string(got_.after.seed), std::to_string(seed));
}

void Comparison::expect_offset(std::uint64_t offset) {
  expect("the offset afterwards", std::to_string(got_.after.offset), std::to_string(offset));
}

void Comparison::expect_element(std::uint64_t position, std::uint64_t wanted) {
  const std::uint64_t bits = bits_at(got_.bytes, got_.dtype, position);
  if (bits == wanted || ++mismatch_.count > Mismatch::max_listed) return;
  mismatch_.first.push_back({got_.window.first + position, bits, wanted});
}

bool Comparison::note_elements(std::uint64_t compared, std::string_view noun) {
  if (mismatch_.count == 0) return false;
  note(formatted("{} of {} differ{}", grouped(mismatch_.count), counted(compared, noun),
                 mismatch_.count == 1 ? "s" : ""));
  return true;
}

std::optional<Mismatch> Comparison::result() const {
  return agrees() ? std::nullopt : std::optional(mismatch_);
}

std::optional<Mismatch> compare(const Outcome& got, const Outcome& wanted) {
  Comparison comparison(got);
  comparison.expect_layout(wanted.dtype, wanted.shape);
  comparison.expect_window(wanted.window);
  if (!comparison.agrees()) return comparison.result();

  if (got.bytes != wanted.bytes) {
    for (std::uint64_t i = 0; i < wanted.window.count; ++i) {
      comparison.expect_element(i, bits_at(wanted.bytes, wanted.dtype, i));
    }
    comparison.note_elements(wanted.window.count, "element");
  }
  comparison.expect_seed(wanted.after.seed);
  comparison.expect_offset(wanted.after.offset);
  return comparison.result();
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
