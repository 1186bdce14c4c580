// Joins the files that the ranks of a job saved, so that they can be compared with a whole.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "harness/explain/diagnose/file_diff.hpp"
#include "harness/files/tensors/tensor_file.hpp"

namespace samebits {

struct JoinedShards {
  TensorFile file;
  std::vector<PartlyHeld> partly_held;
};

/// What the shards hold together. Without `axis`, each tensor is joined along the first axis on
/// which its shards are smaller than the whole. Of a tensor or a value that every shard has whole,
/// the result has a copy that differs from `whole`, if there is one. A tensor whose shards do not
/// join is unreadable. The result refers to `shards`.
JoinedShards join_shards(const TensorFile& whole, std::span<const TensorFile> shards,
                         std::optional<std::int64_t> axis);

}  // namespace samebits
