#include "harness/explain/replay/overlap.hpp"

#include <set>
#include <tuple>

#include "harness/compute/ops/planning.hpp"
#include "harness/compute/ops/registry.hpp"
#include "suites/tests/random_cases.hpp"
#include "suites/tests/support.hpp"

namespace samebits {
namespace {

/// A thread, and a word of its stream.
using StreamWord = std::pair<std::uint64_t, std::uint64_t>;

/// From where the element says that it was drawn, which owes nothing to the footprint.
std::vector<StreamWord> words_of_element(const Case& test, const Plan& plan, std::uint64_t index) {
  const Origin origin = plan.origin(test.state, index).value_or(Origin{});
  const std::string_view op = test.call.op->name;
  const bool takes_one_word = op == "dropout" || (op == "bernoulli" && !test.call.inputs.empty());
  const std::uint64_t lane_words = test.call.dtype == DType::f64 && !takes_one_word ? 2 : 1;
  const std::uint64_t count = op == "normal" ? 2 * lane_words : lane_words;
  const std::uint64_t first = (4 * std::uint64_t{origin.counter[0]}) + origin.first_word +
                              (origin.lane * lane_words / count * count);
  std::vector<StreamWord> words;
  for (std::uint64_t word = first; word < first + count; ++word)
    words.emplace_back((origin.block * 256) + origin.thread, word);
  return words;
}

TEST_CASE("The elements that share a word are counted as a search of every element counts them") {
  std::vector<testing::RandomCases> sources;
  for (const char* op : {"uniform", "normal", "dropout", "bernoulli"})
    sources.emplace_back(parse_op(op), 4000);
  int overlapping = 0;
  int apart = 0;
  for (int round = 0; round < 64; ++round) {
    Case earlier = sources[round % 4].next();
    Case later = sources[round / 4 % 4].next();
    earlier.state = {1, sources[0].below(9)};
    later.state = {1, sources[0].below(9)};
    CAPTURE(earlier.name, later.name, earlier.state.offset, later.state.offset);
    const auto first = plan_call(earlier.call, earlier.setting);
    const auto second = plan_call(later.call, later.setting);
    if (first->reference_increment() == 0 || second->reference_increment() == 0) continue;

    std::set<StreamWord> used;
    for (std::uint64_t i = 0; i < first->whole().count; ++i) {
      for (const StreamWord& word : words_of_element(earlier, *first, i)) used.insert(word);
    }
    std::uint64_t sharing = 0;
    for (std::uint64_t i = 0; i < second->whole().count; ++i) {
      if (std::ranges::any_of(words_of_element(later, *second, i),
                              [&](const StreamWord& word) { return used.contains(word); }))
        ++sharing;
    }

    OverlapFinder finder;
    REQUIRE(finder.add(0, earlier.state, first->trace(earlier.state)).empty());
    const std::vector<Overlap> found = finder.add(1, later.state, second->trace(later.state));
    REQUIRE(found.size() == (sharing > 0 ? 1U : 0U));
    ++(sharing > 0 ? overlapping : apart);
    if (sharing == 0) continue;
    REQUIRE(found[0].elements == sharing);
    const std::vector<StreamWord> pair = words_of_element(earlier, *first, found[0].earlier_index);
    REQUIRE(std::ranges::find_first_of(
                pair, words_of_element(later, *second, found[0].later_index)) != pair.end());
  }
  CHECK(overlapping > 10);
  CHECK(apart > 10);
}

}  // namespace
}  // namespace samebits
