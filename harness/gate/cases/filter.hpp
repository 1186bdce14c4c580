// Chooses cases by filters on their names, by tier and by shard.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "harness/gate/cases/case.hpp"

namespace samebits {

/// Terms joined by slashes, such as "uniform/f16/cap=10*". A name matches if each term matches one
/// of its segments whole, in any order. The other names of ops, rules and dtypes work too.
class Filter {
 public:
  explicit Filter(std::string_view text);

  [[nodiscard]] bool matches(std::string_view name) const;

  /// The positions of the names that match. If the filter spells one out in full, only that one
  /// does: a case's name is then also the way to rerun it alone.
  [[nodiscard]] std::vector<std::size_t> select(std::span<const std::string_view> names) const;

 private:
  std::vector<std::string> terms_;
};

std::vector<std::string_view> names_of(std::span<const Case> cases);

/// The cases of a tier that any filter selects, or all of them if there are no filters. Throws
/// CannotRun if a filter selects none: a typing mistake must not pass.
std::vector<Case> select_cases(std::span<const Case> cases, Tier tier,
                               std::span<const std::string> filters);

/// One of `count` disjoint parts, numbered from 1.
struct Shard {
  std::size_t number = 1;
  std::size_t count = 1;
};

Shard parse_shard(std::string_view text);

/// Deals the cases out like cards, so that each shard gets its share of the slow ones.
std::vector<Case> take_shard(std::vector<Case> cases, Shard shard);

}  // namespace samebits
