// The folder that an audit writes its records into.
#pragma once

#include <cstddef>
#include <ctime>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>

#include "harness/core/files.hpp"
#include "harness/hardware/audit/record.hpp"

namespace samebits {

/// Writes one host's records into a folder that other hosts may share.
///
/// An audit may be killed at any moment, and the folder must not pass afterwards. So the
/// constructor writes a start marker, which is an `error` record without a UUID. Once the GPUs are
/// known, begin() gives each an unfinished record and removes the marker. write() then replaces
/// those one by one.
class RecordFolder {
 public:
  /// Creates the folder. Throws BadInput if it cannot be written.
  RecordFolder(Path folder, const AuditRecord& start);

  /// Call this if the audit was refused before begin(). The marker stays, with the cause, if the
  /// host has earlier records that would otherwise pass.
  void withdraw(std::string_view cause) const;

  /// Marks the GPUs that are about to be audited as unfinished. If the audit covers the whole host,
  /// the host's other records are out of date: one without a UUID is removed, and any other becomes
  /// an error, because its GPU has vanished.
  void begin(std::span<const AuditRecord> pending, bool covers_whole_host);

  /// Replaces the GPU's earlier record, atomically.
  void write(const AuditRecord& record);

 private:
  [[nodiscard]] Path path_of(std::string_view uuid, std::size_t number = 0) const;

  /// The readable records of this host that this audit has not written.
  [[nodiscard]] std::map<Path, AuditRecord> other_records() const;
  void retire_others() const;

  Path folder_;
  std::string host_;
  std::optional<std::time_t> inherited_start_;  ///< of an audit that never listed its GPUs
  std::size_t unidentified_ = 0;
  std::set<Path> written_;
};

}  // namespace samebits
