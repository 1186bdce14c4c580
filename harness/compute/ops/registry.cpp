#include "harness/compute/ops/registry.hpp"

#include <algorithm>
#include <string>

#include "harness/core/text.hpp"

namespace samebits {

std::span<const Op> all_ops() {
  static const std::vector<Op> ops{uniform_op(),     normal_op(),    random_op(),    randint_op(),
                                   exponential_op(), bernoulli_op(), geometric_op(), cauchy_op(),
                                   log_normal_op(),  poisson_op(),   dropout_op(),   randperm_op(),
                                   multinomial_op(), arange_op(),    range_op(),     linspace_op(),
                                   max_op()};
  return ops;
}

const Op* find_op(std::string_view name) {
  const std::string word = lowercase(trimmed(name));
  for (const Op& op : all_ops()) {
    if (op.name == word || std::ranges::count(op.aliases, word) > 0) return &op;
  }
  return nullptr;
}

const Op& parse_op(std::string_view name) {
  if (const Op* op = find_op(name)) return *op;
  std::vector<std::string_view> names;
  for (const Op& op : all_ops()) names.push_back(op.name);
  unknown_word("op", name, names);
}

}  // namespace samebits
