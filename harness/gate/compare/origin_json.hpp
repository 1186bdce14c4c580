// The JSON keys for an element's origin, which the gate's reports and audit records share.
#pragma once

#include <optional>

#include "harness/compute/ops/op.hpp"
#include "harness/core/json/json_writer.hpp"

namespace samebits {

/// Adds the keys that say which part of a launch drew an element, if one did.
inline void add_origin(Json& object, const std::optional<Origin>& origin) {
  if (!origin) return;
  object.set("block", origin->block);
  object.set("thread", origin->thread);
  object.set("philox_counter", Json::list(origin->counter));
  object.set("first_word", origin->first_word);
  object.set("lane", origin->lane);
}

}  // namespace samebits
