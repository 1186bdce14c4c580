// The text file that says what a golden folder holds. Replacing it is what commits an update.
#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>

#include "harness/core/files.hpp"
#include "harness/gate/golden/golden.hpp"

namespace samebits {

inline constexpr std::string_view manifest_name = "manifest.txt";

struct Manifest {
  /// The suites that wrote goldens: a built-in one by its name, any other by its path from here.
  std::set<std::string> suites;

  /// For each op, the reason for each of its revisions.
  std::map<std::string, std::map<int, std::string>, std::less<>> revisions;

  /// The SHA-256 of each HDF5 file.
  std::map<Family, std::string> files;

  std::map<std::string, Answer, std::less<>> answers;

  /// 0 if the op has none.
  [[nodiscard]] int revision_of(std::string_view op) const;
  [[nodiscard]] std::set<std::string> file_names() const;

  bool operator==(const Manifest&) const = default;
};

/// The name holds part of the digest, so an update never overwrites a file that is in use.
std::string golden_file_name(const Family& family, std::string_view sha256);

/// Whether a file is one that golden_file_name() named, and still has those contents.
bool is_named_after_contents(const Path& path);

/// `source` is how messages name the text. Throws BadInput.
Manifest parse_manifest(std::string_view bytes, const std::string& source);

/// Sorted, so that equal manifests are equal text.
std::string to_text(const Manifest& manifest);

}  // namespace samebits
