// Zip archives, zip64 included.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "harness/files/tensors/contents.hpp"

namespace samebits {

struct ZipMember {
  std::string name;

  /// Throws BadInput.
  std::function<Region()> contents;
};

struct ZipArchive {
  std::vector<ZipMember> members;
  std::uint64_t end = 0;  ///< more may follow an archive
};

/// Where the last archive in `file` starts. An archive is found from its end, and its offsets count
/// from its own start, so this is how archives written end to end are parted. Throws BadInput.
std::uint64_t start_of_last_zip(const Region& file);

/// Where the archive at the start of `file` ends, found by a search from the front. This is slower
/// than start_of_last_zip, but does not need the end of `file` to be intact. 0 if there is none.
std::uint64_t end_of_first_zip(const Region& file);

/// Lists the one archive in `file`, reading only headers. The archive's comment, and any bytes that
/// belong to no member, are added to `contents`. Throws BadInput.
ZipArchive read_zip(const Region& file, Contents& contents);

/// Stores the members uncompressed, each at a multiple of 64 bytes, as torch.save does.
void write_zip(AtomicFile& file, const std::vector<ZipMember>& members);

}  // namespace samebits
