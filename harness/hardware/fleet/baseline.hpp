// What has changed since an earlier audit.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "harness/hardware/fleet/fleet.hpp"

namespace samebits {

struct FieldChange {
  std::string_view field;  ///< its key in a record
  std::string before;
  std::string after;
};

struct DeviceChange {
  std::string host;
  std::string uuid;
  std::optional<Health> before;  ///< nothing if the GPU is new
  std::optional<Health> after;   ///< nothing if it no longer reports
  std::vector<FieldChange> fields;
};

/// GPUs are matched by UUID. The earlier records may be of any age and any suite. Throws BadInput
/// if none of them counts. Sources in the baseline that gave no record are added to `fleet.unused`.
std::vector<DeviceChange> changes_since(const Path& baseline, Fleet& fleet, bool allow_emulated);

}  // namespace samebits
