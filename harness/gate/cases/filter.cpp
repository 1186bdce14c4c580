#include "harness/gate/cases/filter.hpp"

#include <algorithm>

#include "harness/compute/ops/registry.hpp"
#include "harness/core/error.hpp"
#include "harness/core/text.hpp"

namespace samebits {
namespace {

std::string canonical_term(std::string_view term) {
  if (const Op* op = find_op(term)) return std::string(op->name);
  if (const Rules* rules = find_rules(term)) return std::string(rules->name);
  if (const std::optional<DType> dtype = find_dtype(term)) return std::string(name_of(*dtype));
  return lowercase(term);
}

}  // namespace

Filter::Filter(std::string_view text) {
  for (const std::string_view term : split(trimmed(text), '/')) {
    if (!term.empty()) terms_.push_back(canonical_term(term));
  }
  if (terms_.empty()) throw BadInput("the filter {} is empty", quote(text));
}

bool Filter::matches(std::string_view name) const {
  const std::vector<std::string_view> segments = split(name, '/');
  return std::ranges::all_of(terms_, [&](const std::string& term) {
    return std::ranges::any_of(
        segments, [&](std::string_view segment) { return matches_glob(term, segment); });
  });
}

std::vector<std::size_t> Filter::select(std::span<const std::string_view> names) const {
  if (const auto exact = std::ranges::find(names, join(terms_, "/")); exact != names.end()) {
    return {static_cast<std::size_t>(exact - names.begin())};
  }
  std::vector<std::size_t> positions;
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (matches(names[i])) positions.push_back(i);
  }
  return positions;
}

std::vector<std::string_view> names_of(std::span<const Case> cases) {
  std::vector<std::string_view> names;
  names.reserve(cases.size());
  for (const Case& test : cases) names.push_back(test.name);
  return names;
}

std::vector<Case> select_cases(std::span<const Case> cases, Tier tier,
                               std::span<const std::string> filters) {
  const std::vector<std::string_view> names = names_of(cases);
  std::vector<bool> chosen(cases.size(), filters.empty());
  for (const std::string& text : filters) {
    const std::vector<std::size_t> positions = Filter(text).select(names);
    if (std::ranges::none_of(positions, [&](std::size_t i) { return cases[i].tier <= tier; })) {
      throw CannotRun("the filter {} selects no case{}", quote(text),
                      positions.empty() ? "; `samebits list cases` shows their names"
                                        : " of the quick tier; add --tier full");
    }
    for (const std::size_t position : positions) chosen[position] = true;
  }

  std::vector<Case> selected;
  for (std::size_t i = 0; i < cases.size(); ++i) {
    if (chosen[i] && cases[i].tier <= tier) selected.push_back(cases[i]);
  }
  if (selected.empty()) throw CannotRun("the {} tier has no cases", name_of(tier));
  return selected;
}

Shard parse_shard(std::string_view text) {
  if (const std::vector<std::string_view> parts = split(text, '/'); parts.size() == 2) {
    const Shard shard{.number = parse_unsigned("the shard's number", parts[0]),
                      .count = parse_unsigned("the number of shards", parts[1])};
    if (shard.number >= 1 && shard.number <= shard.count) return shard;
  }
  throw BadInput("a shard is written I/N, with I from 1 to N, not {}", quote(text));
}

std::vector<Case> take_shard(std::vector<Case> cases, Shard shard) {
  if (shard.number > cases.size()) {
    throw CannotRun("shard {}/{} is empty: the selection has only {}", shard.number, shard.count,
                    counted(cases.size(), "case"));
  }
  std::vector<Case> taken;
  for (std::size_t i = 0; i < cases.size(); ++i) {
    if (i % shard.count == shard.number - 1) taken.push_back(std::move(cases[i]));
  }
  return taken;
}

}  // namespace samebits
