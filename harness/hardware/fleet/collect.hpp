// Gathers audit records from folders, files and logs.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "harness/core/files.hpp"
#include "harness/hardware/audit/record.hpp"

namespace samebits {

struct Collected {
  AuditRecord record;  ///< if it is damaged, only the host and UUID in its file's name
  std::string source;  ///< the file, and the line if the file has many records
  std::string damage;  ///< why the source cannot be read, or empty
};

/// A file or a folder that gave no record.
struct UnusedSource {
  std::string source;
  std::string reason;
};

struct Collection {
  std::vector<Collected> records;
  std::vector<UnusedSource> unused;
};

/// Reads the files that find_sources() gives. A file holds one record, or lines of which some are
/// records. Whatever should hold records and cannot be read becomes a damaged record.
///
/// Saved summaries and files with other extensions are listed as unused, because they mostly repeat
/// the records. They are still searched for wrong GPUs, and such a record is used unless there is a
/// later one of the same GPU.
Collection collect_records(std::span<const Path> paths);

}  // namespace samebits
