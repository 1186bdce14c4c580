#include "harness/explain/diagnose/chance.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "harness/compute/ops/planning.hpp"
#include "harness/core/gpus.hpp"
#include "harness/core/numbers.hpp"
#include "harness/explain/diagnose/causes.hpp"

namespace samebits {
namespace {

/// A probability below this is as good as 0, however many candidates are tried.
constexpr double negligible = 1e-40;

/// A NaN is taken as infinity, so that the values can be sorted.
double ordered(double value) {
  return std::isnan(value) ? std::numeric_limits<double>::infinity() : value;
}

double number_at(const Bytes& bytes, DType dtype, std::uint64_t index) {
  const std::uint64_t bits = bits_at(bytes, dtype, index);
  if (is_floating(dtype)) return ordered(real_value(bits, dtype));
  if (!is_signed_integer(dtype)) return static_cast<double>(bits);
  const std::size_t unused = 64 - (8 * size_of(dtype));
  return static_cast<double>(static_cast<std::int64_t>(bits << unused) >> unused);
}

/// The distance between neighbouring values of the dtype, near `value`.
double spacing_at(double value, DType dtype) {
  if (!is_floating(dtype)) return 1;
  if (value == 0) return 0;
  return std::ldexp(1.0, std::ilogb(value) + 1 - significand_bits_of(dtype));
}

/// The unit of the last digit: 0.001 for "1.250", and 10 for "1.25e3".
double resolution_of(std::string_view printed) {
  const std::size_t exponent = printed.find_first_of("eE");
  const std::string_view significand = printed.substr(0, exponent);
  const std::size_t point = significand.find('.');
  const std::size_t decimals = point == std::string_view::npos ? 0 : significand.size() - point - 1;
  const double power = exponent == std::string_view::npos
                           ? 0
                           : parse_real("an exponent", printed.substr(exponent + 1));
  return std::pow(10.0, power - static_cast<double>(decimals));
}

}  // namespace

ChanceModel::ChanceModel(const Call& call, const Rules& rules)
    : sorts_(call.op->holds_whole_tensor) {
  constexpr std::uint64_t sample_size = 1 << 15;
  constexpr std::uint64_t first_seed = 0x5EED'0000'0000;
  const std::unique_ptr<Plan> plan = plan_call(call, {&rules, 1});
  dtype_ = plan->dtype();
  depends_on_cap_ = plan->depends_on_cap();
  const Window window{0, std::min(plan->whole().count, sample_size)};
  // Each draw of an op that sorts costs its whole input, so a large input gets fewer draws.
  const std::uint64_t max_draws =
      sorts_ ? std::max<std::uint64_t>(32, (1 << 22) / (element_count(call.shape, DType::u8) + 1))
             : sample_size;
  Bytes bytes(window.count * size_of(dtype_));
  for (std::uint64_t draw = 0; draw < max_draws && window.count > 0 && sample_.size() < sample_size;
       ++draw) {
    plan->compute_reference({.seed = first_seed + draw}, window, bytes);
    for (std::uint64_t i = 0; i < window.count; ++i) sample_.push_back(number_at(bytes, dtype_, i));
  }
  std::ranges::sort(sample_);
}

double ChanceModel::probability(double value, double resolution) const {
  constexpr std::ptrdiff_t enough = 5;
  constexpr std::ptrdiff_t neighbours = 64;
  const auto size = static_cast<double>(sample_.size());
  const double width = std::isinf(value) ? 0 : std::max(resolution, spacing_at(value, dtype_));
  const auto low = std::ranges::lower_bound(sample_, value - (width / 2));
  const auto high = std::ranges::upper_bound(sample_, value + (width / 2));
  if (high - low >= enough) return static_cast<double>(high - low) / size;

  const auto first = low - std::min(neighbours, low - sample_.begin());
  const auto end = high + std::min(neighbours, sample_.end() - high);
  const double span = std::max(*(end - 1), value) - std::min(*first, value);
  if (width == 0 || span == 0 || !std::isfinite(span))
    return static_cast<double>(high - low + 1) / size;
  return std::min(1.0, static_cast<double>(end - first) / size * width / span);
}

double ChanceModel::probability(std::span<const Sighting> sightings) const {
  double product = 1;
  for (const Sighting& sighting : sightings) {
    const double value = ordered(parse_real("a printed value", sighting.printed));
    product *= probability(value, std::isinf(value) ? 0 : resolution_of(sighting.printed));
    if (product < negligible) return 0;
  }
  return product;
}

double ChanceModel::probability(const Input& tensor) const {
  const Window window{0, std::min<std::uint64_t>(tensor.whole().count, 1 << 20)};
  const Bytes bytes = tensor.read(window);
  double product = 1;
  for (std::uint64_t i = 0; i < window.count; ++i) {
    product *= probability(number_at(bytes, dtype_, i), 0);
    if (product < negligible) return 0;
  }
  return product;
}

double ChanceModel::expected_fits(const Evidence& evidence, std::uint64_t offsets,
                                  std::span<const FittingState> fits) const {
  std::vector<Sighting> seen = evidence.sightings;
  std::ranges::sort(seen, {}, &Sighting::index);
  if (seen.empty()) return static_cast<double>(offsets);

  // All caps whose first wave holds every seen element give the same values.
  std::int64_t caps = 1;
  while (depends_on_cap_ && caps < largest_searched_cap && wave_of(caps) <= seen.back().index)
    ++caps;
  const bool tries_known_caps_only = sorts_ || (offsets > 1 && seen.front().index >= wave_of(1));
  const auto known = static_cast<std::int64_t>(known_caps().size());
  const std::int64_t tried = tries_known_caps_only ? std::min(caps, known) : caps;
  double expected = static_cast<double>(offsets) * static_cast<double>(tried) *
                    (evidence.whole ? probability(*evidence.whole) : probability(seen));
  if (evidence.whole || sorts_ || fits.empty()) return expected;

  // At the right offset, a wrong cap gets the first wave for free, and needs luck only beyond it.
  const std::int64_t found_cap = fits[0].caps.back();
  for (std::int64_t cap = 1; cap <= caps; ++cap) {
    const auto beyond =
        std::ranges::lower_bound(seen, wave_of(std::min(cap, found_cap)), {}, &Sighting::index);
    if (cap != std::min(found_cap, caps) && beyond != seen.begin())
      expected += probability(std::span<const Sighting>(beyond, seen.end()));
  }
  return expected;
}

}  // namespace samebits
