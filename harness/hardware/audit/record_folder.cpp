#include "harness/hardware/audit/record_folder.hpp"

#include <utility>

#include "harness/hardware/audit/record_file.hpp"

namespace samebits {

RecordFolder::RecordFolder(Path folder, std::string host)
    : folder_(std::move(folder)), host_(std::move(host)) {
  make_folder(folder_);
  AtomicFile::require_writable(folder_ / record_file_name(host_, "", 1));
}

void RecordFolder::write(const AuditRecord& record) {
  if (record.device.uuid.empty()) ++unidentified_;
  const Path path = folder_ / record_file_name(host_, record.device.uuid, unidentified_);
  update_file(path, record_json(record).indented());
  written_.insert(path);
}

void RecordFolder::retire_others() const {
  std::size_t number = unidentified_ + 1;
  while (remove(folder_ / record_file_name(host_, "", number))) ++number;

  for (const Path& path : std::set<Path>(std::filesystem::directory_iterator(folder_), {})) {
    const std::string uuid = record_named_by(path.filename().native()).device.uuid;
    if (written_.contains(path) || path != folder_ / record_file_name(host_, uuid, 0) ||
        uuid.starts_with("EMU"))
      continue;
    try {
      AuditRecord record = read_record(JsonNode::read(path));
      record.error =
          "a later audit of its host did not find this GPU; delete this record if it was removed";
      update_file(path, record_json(record).indented());
    } catch (const BadInput&) {
      continue;  // a fleet names a damaged record anyway
    }
  }
}

}  // namespace samebits
