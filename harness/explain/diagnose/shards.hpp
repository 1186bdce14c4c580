#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "harness/files/tensors/tensor_file.hpp"

namespace samebits {

/// The tensors that per-rank files make when each is joined along an axis. Without an axis, it is
/// the one along which the shards are smaller than the whole. Throws BadInput.
TensorFile join_shards(const TensorFile& whole, std::span<const TensorFile> shards,
                       std::optional<std::int64_t> axis);

}  // namespace samebits
