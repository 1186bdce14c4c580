#include "harness/compute/ops/registry.hpp"

#include <algorithm>
#include <string>

#include "harness/core/text.hpp"

namespace samebits {

std::span<const Op> all_ops() {
  static const auto ops = [] {
    std::array<Op, op_declarations.size()> declared{};
    std::ranges::transform(op_declarations, declared.begin(),
                           [](auto declare) { return declare(); });
    return declared;
  }();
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
