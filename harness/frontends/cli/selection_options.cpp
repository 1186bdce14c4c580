#include "harness/frontends/cli/selection_options.hpp"

#include "harness/compute/ops/planning.hpp"
#include "harness/core/text.hpp"

namespace samebits::cli {

void declare_selection(Command& command, SelectionOptions& options) {
  command.rest("FILTER", options.filters, filter_help);
  command.option("--tier", "TIER", options.tier, "quick (default) or full");
  command.repeatable("--suite", "FILE", options.suites, suite_help);
  command.option("--golden", "DIR", options.golden, golden_help);
  command.repeatable("--caps", "LIST", options.caps, "Run at these caps instead, such as 132,864");
  command.option("--shard", "I/N", options.shard, "Take the Ith of N disjoint parts, from 1");
}

Selection parse_selection(const SelectionOptions& options) {
  Selection selection{.suites = {options.suites.begin(), options.suites.end()},
                      .golden_folder = options.golden,
                      .tier = parse_tier(options.tier),
                      .filters = options.filters,
                      .shard = parse_shard(options.shard)};
  selection.caps = parse_integer_lists("a cap", options.caps);
  for (const std::int64_t cap : selection.caps) check_cap(cap);
  return selection;
}

}  // namespace samebits::cli
