// Audit records as JSON, and the names of their files.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "harness/core/json/json_reader.hpp"
#include "harness/core/json/json_writer.hpp"
#include "harness/hardware/audit/record.hpp"

namespace samebits {

inline constexpr std::string_view record_format = "samebits-audit";
inline constexpr int record_format_version = 1;

// What --json prints. People save it beside the records, where it must not be taken for one.
inline constexpr std::string_view audit_summary_format = "samebits-audit-summary";
inline constexpr std::string_view fleet_report_format = "samebits-fleet";

Json record_json(const AuditRecord& record);

/// Throws BadInput for a record that is incomplete, newer than this release, or at odds with
/// itself.
AuditRecord read_record(const JsonNode& node);

/// The keys of a record that describe its GPU.
void add_device(Json& object, const DeviceInfo& device);
DeviceInfo read_device(const JsonNode& object);

/// Whether the text is a whole UUID, with its GPU-, MIG- or EMU-.
bool is_uuid(std::string_view text);

/// "HOST.UUID.json". Records without a UUID are told apart by `number`.
std::string record_file_name(std::string_view host, std::string_view uuid, std::size_t number);

/// The host and the UUID in such a name, for a file that cannot be read. Either may be empty.
AuditRecord record_named_by(std::string_view file_name);

}  // namespace samebits
