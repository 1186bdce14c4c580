// Estimates how often a search finds a fit by chance alone.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "harness/explain/diagnose/draw_search.hpp"

namespace samebits {

/// The probability that an unrelated draw of a call matches what was seen.
///
/// It comes from a sample of the call's own output at fixed seeds, so it needs no formula for each
/// op. A seen value stands for the interval of values that print like it. If enough of the sample
/// lies in that interval, their share is the probability. Otherwise the probability is the
/// interval's width times the density of the sample around it. Elements count as independent.
class ChanceModel {
 public:
  ChanceModel(const Call& call, const Rules& rules);

  /// That all these printed values match.
  [[nodiscard]] double probability(std::span<const Sighting> sightings) const;

  /// That the whole tensor matches. Only its first million elements are considered.
  [[nodiscard]] double probability(const Input& tensor) const;

  /// The expected number of pairs of an offset and a cap that fit by chance, in a search of
  /// `offsets` offsets that found `fits`. Caps that give the same values count as one.
  [[nodiscard]] double expected_fits(const Evidence& evidence, std::uint64_t offsets,
                                     std::span<const FittingState> fits) const;

 private:
  [[nodiscard]] double probability(double value, double resolution) const;

  DType dtype_ = DType::f32;
  bool depends_on_cap_ = false;
  bool sorts_ = false;
  std::vector<double> sample_;  ///< sorted
};

}  // namespace samebits
