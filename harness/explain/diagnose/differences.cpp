#include "harness/explain/diagnose/differences.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include "harness/core/interrupt.hpp"
#include "harness/core/parallel.hpp"

namespace samebits {
namespace {

/// A piece is small enough to be compared while it is still in the cache.
constexpr std::uint64_t piece_bytes = 128 << 10;
constexpr std::uint64_t ordered_piece_bytes = 8 << 20;

template <class T>
using BitsOf = std::conditional_t<
    sizeof(T) == 1, std::uint8_t,
    std::conditional_t<sizeof(T) == 2, std::uint16_t,
                       std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>>>;

/// An 8-bit float. Its value comes from a table, by its bits.
template <DType dtype>
struct Float8 {
  std::uint8_t bits;
};

template <DType dtype>
double value_of(Float8<dtype> element) {
  static const std::array<double, 256> values = [] {
    std::array<double, 256> table{};
    for (std::size_t bits = 0; bits < table.size(); ++bits) table[bits] = real_value(bits, dtype);
    return table;
  }();
  return values[element.bits];
}

template <reference::Floating T>
double value_of(T element) {
  return reference::widen(element);
}

/// As visit_any, and also for the 8-bit floats.
template <class Visitor>
void visit_compared(DType dtype, Visitor visitor) {
  if (dtype == DType::e4m3) return visitor.template operator()<Float8<DType::e4m3>>();
  if (dtype == DType::e5m2) return visitor.template operator()<Float8<DType::e5m2>>();
  visit_any(dtype, visitor);
}

/// Gathers one thread's share of the differences.
class Tallier {
 public:
  Tallier(const Input& tensor, bool with_map) : dtype_(tensor.dtype) {
    if (!with_map || tensor.whole().count == 0) return;
    row_length_ = tensor.shape.empty() ? 1 : tensor.shape.back();
    rows_ = tensor.whole().count / row_length_;
    found.map_columns =
        std::min(row_length_, rows_ == 1 ? 4 * Differences::map_side : Differences::map_side);
    found.map.resize(found.map_columns * std::min(rows_, Differences::map_side));
  }

  void add(const Bytes& left, const Bytes& right, std::uint64_t first) {
    constexpr std::size_t block = 1024;
    for (std::size_t at = 0; at < left.size(); at += block) {
      const std::size_t size = std::min(block, left.size() - at);
      if (std::memcmp(&left[at], &right[at], size) == 0) continue;
      visit_compared(dtype_, [&]<class T>() {
        const auto a = elements_as<BitsOf<T>>(std::span(left).subspan(at, size));
        const auto b = elements_as<BitsOf<T>>(std::span(right).subspan(at, size));
        const std::uint64_t start = first + (at / sizeof(T));
        locate(a, b, start);
        measure<T>(a, b);
      });
    }
  }

  Differences found;

 private:
  // locate() and measure() take a block that has a difference. They sum into local variables, which
  // the compiler can keep in registers.

  template <class Bits>
  void locate(std::span<const Bits> a, std::span<const Bits> b, std::uint64_t start) {
    std::size_t last = a.size() - 1;
    while (a[last] == b[last]) --last;
    unsigned count = 0;
    unsigned runs = 0;
    unsigned single_bit = 0;
    std::array<Bits, 2> variety{};
    bool did_differ = found.count > 0 && found.last_index + 1 == start;
    for (std::size_t i = 0; i <= last; ++i) {
      const auto flipped = static_cast<Bits>(a[i] ^ b[i]);
      if (flipped != 0) {
        ++count;
        runs += did_differ ? 0 : 1;
        single_bit += (flipped & (flipped - 1)) == 0 ? 1 : 0;
        variety[0] |= static_cast<Bits>(a[i] ^ a[last]);
        variety[1] |= static_cast<Bits>(b[i] ^ b[last]);
      }
      did_differ = flipped != 0;
    }
    found.count += count;
    found.runs += runs;
    found.single_bit += single_bit;
    found.last_index = start + last;
    found.sole[0].add({a[last], variety[0] != 0});
    found.sole[1].add({b[last], variety[1] != 0});

    for (std::size_t i = 0; i <= last && found.first.size() < Mismatch::max_listed; ++i) {
      if (a[i] != b[i]) found.first.push_back({start + i, a[i], b[i]});
    }
    for (std::size_t i = 0; i <= last && !found.map.empty(); ++i) {
      if (a[i] != b[i]) ++found.map[cell_of(start + i)];
    }
  }

  template <class T>
  void measure(std::span<const BitsOf<T>> a, std::span<const BitsOf<T>> b) {
    constexpr bool is_real = !std::is_integral_v<T>;
    // NOLINTBEGIN(misc-const-correctness): they change only for floating types
    double largest_gap = found.largest_gap;
    double largest_value = found.largest_value;
    // NOLINTEND(misc-const-correctness)
    std::uint64_t largest_ulp = found.largest_ulp;
    for (std::size_t i = 0; i < a.size(); ++i) {
      if (a[i] == b[i]) continue;
      if constexpr (is_real) {
        const double x = value_of(std::bit_cast<T>(a[i]));
        const double y = value_of(std::bit_cast<T>(b[i]));
        if (std::isunordered(x, y)) {
          ++(std::isnan(x) && std::isnan(y) ? found.both_nan : found.one_nan);
          continue;
        }
        largest_gap = std::max(largest_gap, std::fabs(x - y));
        largest_value = std::max(largest_value, std::max(std::fabs(x), std::fabs(y)));
      }
      const std::uint64_t ulp =
          steps_between(a[i], b[i], 8 * sizeof(T), is_real, std::is_signed_v<T>);
      ++found.by_ulp[std::bit_width(ulp)];
      largest_ulp = std::max(largest_ulp, ulp);
    }
    found.largest_gap = largest_gap;
    found.largest_value = largest_value;
    found.largest_ulp = largest_ulp;
  }

  [[nodiscard]] std::uint64_t cell_of(std::uint64_t index) const {
    const std::uint64_t map_rows = found.map.size() / found.map_columns;
    return (index / row_length_ * map_rows / rows_ * found.map_columns) +
           (index % row_length_ * found.map_columns / row_length_);
  }

  DType dtype_;
  std::uint64_t row_length_ = 1;
  std::uint64_t rows_ = 1;
};

/// `later` covers elements after all of those in `total`.
void append(Differences& total, const Differences& later) {
  total.map_columns = later.map_columns;
  total.map.resize(later.map.size());
  if (later.count == 0) return;
  const bool continues_run = total.count > 0 && later.first[0].index == total.last_index + 1;
  total.runs += later.runs - (continues_run ? 1 : 0);
  total.count += later.count;
  total.first.insert(total.first.end(), later.first.begin(), later.first.end());
  total.first.resize(std::min(total.first.size(), Mismatch::max_listed));
  total.last_index = later.last_index;
  std::ranges::transform(total.by_ulp, later.by_ulp, total.by_ulp.begin(), std::plus{});
  std::ranges::transform(total.map, later.map, total.map.begin(), std::plus{});
  total.largest_ulp = std::max(total.largest_ulp, later.largest_ulp);
  total.both_nan += later.both_nan;
  total.one_nan += later.one_nan;
  total.single_bit += later.single_bit;
  total.largest_gap = std::max(total.largest_gap, later.largest_gap);
  total.largest_value = std::max(total.largest_value, later.largest_value);
  for (std::size_t side = 0; side < 2; ++side) total.sole[side].add(later.sole[side]);
}

}  // namespace

Differences find_differences(const Input& left, const Input& right, ComparisonOptions options) {
  const std::uint64_t elements = left.whole().count;
  const std::uint64_t piece =
      (options.in_order ? ordered_piece_bytes : piece_bytes) / size_of(left.dtype);
  const std::uint64_t parts = options.in_order ? 1 : worker_count(elements / piece / 8);
  std::vector<Differences> shares(parts);
  parallel_for(parts, [&](std::uint64_t part, unsigned) {
    Tallier tallier(left, options.with_map);
    const std::uint64_t end = std::min(elements, (part + 1) * ceil_div(elements, parts));
    for (std::uint64_t first = part * ceil_div(elements, parts); first < end; first += piece) {
      throw_if_interrupted();
      const Window window{first, std::min(piece, end - first)};
      tallier.add(left.read(window), right.read(window), first);
    }
    shares[part] = std::move(tallier.found);
  });
  Differences total;
  for (const Differences& share : shares) append(total, share);
  return total;
}

}  // namespace samebits
