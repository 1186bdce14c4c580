// Finds the files to read audit records from, and accounts for everything else in the folders.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "harness/core/files.hpp"

namespace samebits {

/// The limit on a fleet's records, and on the entries of its folders.
inline constexpr std::size_t max_records = 200'000;
inline constexpr std::size_t max_folder_entries = 1'000'000;

struct RecordSource {
  enum class Kind {
    named,       ///< the user named this file, so it should hold records
    found,       ///< a file in a folder, with the extension of records or logs
    other_file,  ///< a regular file in a folder, with another extension
    skipped,     ///< it is not opened
    unreadable,  ///< a folder or a link that may hold records, and cannot be followed
  };

  Path path;
  Kind kind = Kind::named;
  std::string reason;  ///< why it is not read, for the last three kinds
};

/// Each of `paths` is a file, a folder, or "-" for standard input. Folders are searched at any
/// depth and through links. A file that several paths lead to is listed once. Throws BadInput if
/// one of `paths` does not exist.
std::vector<RecordSource> find_sources(std::span<const Path> paths);

}  // namespace samebits
