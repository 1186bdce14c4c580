// Reads a golden folder. Nothing here writes.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "harness/gate/golden/golden_file.hpp"
#include "harness/gate/golden/manifest.hpp"

namespace samebits {

/// What a golden folder holds under one key.
struct StoredGolden {
  const Answer* answer = nullptr;  ///< null if the manifest does not list the key
  const Golden* golden = nullptr;  ///< null without a sound file
  std::string damage;              ///< empty if the file and the manifest agree
};

/// A manifest, and those of its files that were asked for.
class GoldenSet {
 public:
  struct File {
    std::string name;
    GoldenFile contents;
    std::string damage;  ///< if not empty, there are no contents
  };

  GoldenSet() = default;

  /// The manifest inside the executable, which gives digests but no elements.
  static GoldenSet built_in();

  /// Reads the files of `families`, or all of them. The caller holds the folder's lock. A damaged
  /// file is noted; a bad manifest or a newer format throws BadInput.
  static GoldenSet read(const Path& folder, const std::optional<std::set<Family>>& families = {});

  [[nodiscard]] const std::optional<Path>& folder() const { return folder_; }
  [[nodiscard]] const Manifest& manifest() const { return manifest_; }
  [[nodiscard]] const std::map<Family, File>& files() const { return files_; }

  [[nodiscard]] StoredGolden find(std::string_view key) const;

 private:
  std::optional<Path> folder_;
  Manifest manifest_;
  std::map<Family, File> files_;
};

/// The golden folder of the checkout that this executable was built in, if it is still there.
std::optional<Path> checkout_golden_folder();

}  // namespace samebits
