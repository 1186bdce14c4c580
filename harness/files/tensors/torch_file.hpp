// What torch.save writes, in its zip form and its legacy one, and plain pickles.
#pragma once

#include <cstdint>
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

  /// Adds the pickled object to `contents`. Throws BadInput.
  TorchFile(std::vector<ZipMember> members, Contents& contents);

  /// Adds the plain pickle or legacy file at the start of `file` to `contents`. Throws BadInput.
  TorchFile(const Region& file, Contents& contents);

  /// Where a plain pickle or a legacy file ends.
  [[nodiscard]] std::uint64_t end() const { return pickle_.size(); }

  /// The members that are not the pickle, a storage that it uses, or the format's bookkeeping.
  /// Their names lack the archive's folder, which is only the name that the file was saved under.
  [[nodiscard]] const std::vector<ZipMember>& other_members() const { return other_members_; }

  /// Writes a copy in which some flat byte tensors, by key, have other contents of any length.
  /// Throws BadInput for one that is only a view of its storage.
  void write_with(AtomicFile& file, const std::map<std::string, std::string>& replacements) const;

 private:
  std::vector<ZipMember> members_;  ///< none unless it is a zip
  std::vector<ZipMember> other_members_;
  std::string folder_;
  Region pickle_;
  std::vector<Window> frames_;
  std::map<std::string, Window> legacy_storages_;  ///< each after its count of elements
  StorageUses uses_;
};

/// Reads the pickle at the start of `file`, which has no storages beside it, and returns where it
/// ends. Throws BadInput.
inline std::uint64_t read_pickle(const Region& file, Contents& contents) {
  return TorchFile(file, contents).end();
}

}  // namespace samebits
