#include "harness/hardware/audit/record_folder.hpp"

#include <optional>
#include <utility>

#include "harness/core/machine.hpp"
#include "harness/hardware/audit/record_file.hpp"

namespace samebits {
namespace {

/// Nothing if the file is absent or damaged. `fleet` reports a damaged one.
std::optional<AuditRecord> stored_record(const Path& path) {
  try {
    return read_record(JsonNode::read(path));
  } catch (const BadInput&) {
    return std::nullopt;
  }
}

void store_with_error(const Path& path, AuditRecord record, std::string error) {
  record.error = std::move(error);
  update_file(path, record_json(record).indented());
}

std::string unfinished_error(std::time_t started) {
  return formatted("unfinished: the audit that started at {} is still running, or was killed",
                   utc_text(started));
}

}  // namespace

RecordFolder::RecordFolder(Path folder, const AuditRecord& start)
    : folder_(std::move(folder)), host_(start.host) {
  make_folder(folder_);
  if (std::error_code unknown; exists(path_of(""), unknown))
    inherited_start_ = stored_record(path_of("")).value_or(start).started;
  store_with_error(path_of(""), start, unfinished_error(start.started));
}

Path RecordFolder::path_of(std::string_view uuid, std::size_t number) const {
  return folder_ / record_file_name(host_, uuid, number);
}

std::map<Path, AuditRecord> RecordFolder::other_records() const {
  std::map<Path, AuditRecord> records;
  for (const Path& path : std::filesystem::directory_iterator(folder_)) {
    const std::string uuid = record_named_by(path.filename().native()).device.uuid;
    if (uuid.empty() || path != path_of(uuid) || written_.contains(path)) continue;
    if (std::optional<AuditRecord> record = stored_record(path)) records[path] = *std::move(record);
  }
  return records;
}

void RecordFolder::withdraw(std::string_view cause) const {
  if (inherited_start_) return;
  if (other_records().empty()) {
    remove(path_of(""));
  } else if (const std::optional<AuditRecord> marker = stored_record(path_of(""))) {
    store_with_error(path_of(""), *marker, formatted("the audit could not start: {}", cause));
  }
}

void RecordFolder::begin(std::span<const AuditRecord> pending, bool covers_whole_host) {
  for (const AuditRecord& record : pending) {
    const Path path = path_of(record.device.uuid);
    // Wrong bits from the last audit stay on record until this one has a result.
    const std::optional<AuditRecord> earlier = stored_record(path);
    const bool was_wrong = earlier && earlier->health() < Health::error;
    store_with_error(path, was_wrong ? *earlier : record, unfinished_error(record.started));
    written_.insert(path);
  }
  if (inherited_start_) {
    // The marker is about to go, and the audit that left it may have been meant for any GPU.
    for (const auto& [path, record] : other_records()) {
      if (record.started <= *inherited_start_ && record.error.empty())
        store_with_error(path, record, unfinished_error(*inherited_start_));
    }
  }
  if (covers_whole_host) retire_others();
  remove(path_of(""));
}

void RecordFolder::write(const AuditRecord& record) {
  if (record.device.uuid.empty()) ++unidentified_;
  const Path path = path_of(record.device.uuid, unidentified_);
  update_file(path, record_json(record).indented());
  written_.insert(path);
}

void RecordFolder::retire_others() const {
  std::size_t number = unidentified_ + 1;
  while (remove(path_of("", number))) ++number;

  for (const auto& [path, record] : other_records()) {
    if (record.device.uuid.starts_with("EMU")) continue;
    store_with_error(
        path, record,
        "a later audit of its host did not find this GPU; delete this record if it was removed");
  }
}

}  // namespace samebits
