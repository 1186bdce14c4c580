#pragma once

#include <cstddef>
#include <set>
#include <string>

#include "harness/core/files.hpp"
#include "harness/hardware/audit/record.hpp"

namespace samebits {

/// Writes one host's records into a folder that other hosts may share.
class RecordFolder {
 public:
  /// Creates the folder. Throws BadInput now, rather than after the audit, if it cannot be written.
  RecordFolder(Path folder, std::string host);

  /// Replaces the GPU's earlier record, atomically.
  void write(const AuditRecord& record);

  /// After an audit of the whole host, deals with its earlier records that were not written again.
  /// One without a UUID is removed. Any other gets an error, or a vanished GPU would stay healthy.
  void retire_others() const;

 private:
  Path folder_;
  std::string host_;
  std::size_t unidentified_ = 0;
  std::set<Path> written_;
};

}  // namespace samebits
