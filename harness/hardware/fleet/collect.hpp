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
  std::string source;  ///< the file, and the line if it has many
  std::string damage;  ///< why it cannot be read, with its source, or empty
};

/// "-" is standard input. Of a folder, it takes the .json, .jsonl, .ndjson and .log files at any
/// depth. A file holds one record, or lines of which some are records. Throws BadInput only if one
/// of `paths` itself cannot be opened.
std::vector<Collected> collect_records(std::span<const Path> paths);

}  // namespace samebits
