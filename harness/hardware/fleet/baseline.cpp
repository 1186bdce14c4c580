#include "harness/hardware/fleet/baseline.hpp"

#include <map>
#include <utility>

#include "harness/core/error.hpp"
#include "harness/core/text.hpp"

namespace samebits {
namespace {

std::vector<FieldChange> changed_fields(const AuditRecord& before, const AuditRecord& after) {
  const auto cap = [](const AuditRecord& record) {
    return record.device.cap ? std::to_string(*record.device.cap) : "";
  };
  std::vector<FieldChange> fields{{"driver", before.device.driver, after.device.driver},
                                  {"build", before.build, after.build},
                                  {"suite_digest", before.suite, after.suite},
                                  {"cap", cap(before), cap(after)},
                                  {"host", before.host, after.host}};
  // The record of an audit that failed may lack some of these fields.
  std::erase_if(fields, [](const FieldChange& field) {
    return field.before == field.after || field.before.empty() || field.after.empty();
  });
  return fields;
}

}  // namespace

std::vector<DeviceChange> changes_since(const Path& baseline, Fleet& fleet, bool allow_emulated) {
  Collection collection = collect_records({&baseline, 1});
  for (const auto& [source, reason] : collection.unused)
    fleet.unused.push_back({source, "in the baseline: " + reason});
  for (const Collected& found : collection.records) {
    if (!found.damage.empty())
      fleet.unused.push_back({found.source, "in the baseline: " + found.damage});
  }
  const Fleet earlier = merge_fleet(std::move(collection), {.allow_emulated = allow_emulated});
  if (!earlier.checked_something()) {
    throw BadInput("the baseline {} has no audit record that counts", quote_path(baseline));
  }
  std::map<std::string, const FleetDevice*> unmatched;
  for (const FleetDevice& device : earlier.devices)
    unmatched[lowercase(device.record.device.uuid)] = &device;
  unmatched.erase("");

  std::vector<DeviceChange> changes;
  for (const FleetDevice& device : fleet.devices) {
    DeviceChange change{
        .host = device.record.host, .uuid = device.record.device.uuid, .after = device.health};
    if (change.uuid.empty()) continue;
    if (const auto match = unmatched.extract(lowercase(change.uuid))) {
      change.before = match.mapped()->health;
      change.fields = changed_fields(match.mapped()->record, device.record);
    }
    if (change.before != change.after || !change.fields.empty())
      changes.push_back(std::move(change));
  }
  for (const FleetDevice& device : earlier.devices) {
    if (!unmatched.contains(lowercase(device.record.device.uuid))) continue;
    changes.push_back(
        {.host = device.record.host, .uuid = device.record.device.uuid, .before = device.health});
  }
  return changes;
}

}  // namespace samebits
