// Zip archives, zip64 included.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "harness/files/tensors/region.hpp"

namespace samebits {

struct ZipMember {
  std::string name;

  /// Throws BadInput.
  std::function<Region()> contents;
};

/// Reads only the directory. Throws BadInput.
std::vector<ZipMember> read_zip(const Region& archive);

/// Stores the members uncompressed, each at a multiple of 64 bytes, as torch.save does.
void write_zip(AtomicFile& file, const std::vector<ZipMember>& members);

}  // namespace samebits
