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

std::string unfinished_error(const AuditRecord& record) {
  return formatted("unfinished: the audit that started at {} is still running, or was killed",
                   utc_text(record.started));
}

}  // namespace

RecordFolder::RecordFolder(Path folder, const AuditRecord& start)
    : folder_(std::move(folder)), host_(start.host) {
  make_folder(folder_);
  std::error_code unknown;
  inherited_marker_ = exists(path_of(""), unknown);
  store_with_error(path_of(""), start, unfinished_error(start));
}

Path RecordFolder::path_of(std::string_view uuid, std::size_t number) const {
  return folder_ / record_file_name(host_, uuid, number);
}

void RecordFolder::withdraw() const {
  if (!inherited_marker_) remove(path_of(""));
}

void RecordFolder::begin(std::span<const AuditRecord> pending, bool covers_whole_host) {
  for (const AuditRecord& record : pending) {
    const Path path = path_of(record.device.uuid);
    // Wrong bits from the last audit stay on record until this one has a result.
    const std::optional<AuditRecord> earlier = stored_record(path);
    const bool was_wrong = earlier && earlier->health() < Health::error;
    store_with_error(path, was_wrong ? *earlier : record, unfinished_error(record));
    written_.insert(path);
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

  for (const Path& path : std::set<Path>(std::filesystem::directory_iterator(folder_), {})) {
    const std::string uuid = record_named_by(path.filename().native()).device.uuid;
    if (uuid.empty() || uuid.starts_with("EMU") || path != path_of(uuid) || written_.contains(path))
      continue;
    if (const std::optional<AuditRecord> record = stored_record(path)) {
      store_with_error(
          path, *record,
          "a later audit of its host did not find this GPU; delete this record if it was removed");
    }
  }
}

}  // namespace samebits
