// What torch.save writes, in its zip form and its legacy one, and plain pickles.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "harness/files/tensors/pickled_tensors.hpp"
#include "harness/files/tensors/zip.hpp"

namespace samebits {

class TorchFile {
 public:
  /// Whether an archive is torch.save's.
  static bool is_one(const std::vector<ZipMember>& members);

  /// Both throw BadInput.
  explicit TorchFile(std::vector<ZipMember> members);
  explicit TorchFile(Region pickles);

  [[nodiscard]] const PickledContents& contents() const { return contents_; }

  /// Writes a copy in which some flat byte tensors, by key, have other contents of any length.
  /// Throws BadInput for one that is only a view of its storage.
  void write_with(AtomicFile& file, const std::map<std::string, std::string>& replacements) const;

 private:
  std::vector<ZipMember> members_;  ///< none unless it is a zip
  std::string folder_;
  Region pickle_;
  std::vector<Window> frames_;
  std::map<std::string, Window> legacy_storages_;  ///< each after its count of elements
  PickledContents contents_;
};

}  // namespace samebits
